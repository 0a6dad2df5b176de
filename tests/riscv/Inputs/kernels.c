#include "kernels.h"

#define KERNEL __attribute__((annotate("davit.portable"), noinline)) uint32_t

KERNEL list_walk(const struct node *n) {
  uint32_t sum = 0;
  for (; n; n = n->next)
    sum += n->key;
  return sum;
}

KERNEL tree_search(const struct node *root, const int *keys, int n) {
  uint32_t found = 0;
  for (int i = 0; i < n; ++i) {
    const struct node *at = root;
    while (at && at->key != keys[i])
      at = keys[i] < at->key ? at->left : at->right;
    found += at != 0;
  }
  return found;
}

KERNEL pagerank(struct vertex *v, int n) {
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < n; ++i)
      v[i].share = v[i].rank / degree;
    for (int i = 0; i < n; ++i) {
      float sum = 0;
      for (int j = 0; j < v[i].sources; ++j)
        sum += v[i].from[j]->share;
      v[i].rank = 0.25F + 0.75F * sum;
    }
  }
  return (uint32_t)(v[7].rank * 4096);
}

KERNEL matrix_product(const float *a, const float *b, float *c, int n) {
  for (int i = 0; i < n; ++i)
    for (int k = 0; k < n; ++k)
      for (int j = 0; j < n; ++j)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
  return (uint32_t)c[n * n - 1];
}

KERNEL struct_copies(struct record *r, const int *keys, int n) {
  for (int i = 0; i < n; ++i) {
    const struct record moved = r[i];
    r[i] = r[keys[i] & 511];
    r[keys[i] & 511] = moved;
  }
  return (uint32_t)r[3].fields[4];
}

KERNEL atomic_counters(unsigned *counters, const int *keys, int n) {
  for (int i = 0; i < n; ++i) {
    __atomic_fetch_add(&counters[keys[i] & 2047], 1, __ATOMIC_RELAXED);
    unsigned seen = __atomic_load_n(&counters[0], __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(&counters[0], &seen, seen + 3, 0, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
    }
  }
  return counters[0] + counters[keys[5] & 2047];
}

KERNEL sparse_product(const int *columns, const int *x, int *y, int n, int width) {
  for (int row = 0; row < n; ++row) {
    int sum = 0;
    for (int i = row * width; i < (row + 1) * width; ++i)
      sum += (i & 7) * x[columns[i]];
    y[row] = sum;
  }
  return y[n - 1];
}

KERNEL hash_join(int *table, const int *keys, int n) {
  uint32_t matches = 0;
  for (int i = 0; i < 2048; ++i)
    table[i] = -1 - (i & 1);
  for (int i = 0; i < n; ++i) {
    uint32_t slot = (uint32_t)keys[i] * 2654435761U >> 21;
    while (table[slot] >= 0 && table[slot] != keys[i])
      slot = (slot + 1) % 2048;
    matches += table[slot] == keys[i];
    table[slot] = keys[i];
  }
  return matches;
}

__attribute__((noinline)) static uint32_t height(const struct node *n) {
  if (!n)
    return 0;
  const uint32_t left = height(n->left);
  const uint32_t right = height(n->right);
  return 1 + (left > right ? left : right);
}
KERNEL recursion(const struct node *root) { return height(root); }

KERNEL insertion_sort(int *keys, int n) {
  for (int i = 1; i < n; ++i) {
    const int key = keys[i];
    int j = i;
    for (; j > 0 && keys[j - 1] > key; --j)
      keys[j] = keys[j - 1];
    keys[j] = key;
  }
  return keys[n / 2];
}

KERNEL checksum(const unsigned char *bytes, int n) {
  uint32_t crc = ~0U;
  for (int i = 0; i < n; ++i) {
    crc ^= bytes[i];
    for (int bit = 0; bit < 8; ++bit)
      crc = crc & 1 ? crc >> 1 ^ 0xEDB88320 : crc >> 1;
  }
  return crc;
}

KERNEL binary_search(const int *sorted, int size, const int *keys, int n) {
  uint32_t sum = 0;
  for (int i = 0; i < n; ++i) {
    int low = 0;
    int high = size;
    while (low < high) {
      const int middle = (low + high) / 2;
      if (sorted[middle] < keys[i])
        low = middle + 1;
      else
        high = middle;
    }
    sum += low;
  }
  return sum;
}

KERNEL stencil(const float *in, float *out, int n) {
  for (int y = 1; y < n - 1; ++y)
    for (int x = 1; x < n - 1; ++x)
      out[y * n + x] =
          in[(y - 1) * n + x] + in[y * n + x - 1] + in[y * n + x + 1] + in[(y + 1) * n + x];
  return (uint32_t)out[2 * n + 3];
}

KERNEL breadth_first(const int *columns, int *queue, unsigned char *seen) {
  int end = 1;
  queue[0] = 0;
  seen[0] = 1;
  for (int next = 0; next < end; ++next)
    for (int j = 0; j < degree; ++j) {
      const int to = columns[queue[next] * degree + j];
      if (!seen[to]) {
        seen[to] = 1;
        queue[end++] = to;
      }
    }
  return end;
}

// These take more than one instruction an access. Only their results are compared.
KERNEL awkward(struct data *d, int n) {
  uint32_t sum = 0;
  for (int i = 1; i < n; ++i) {
    d->odds[i].value = d->odds[i - 1].value + d->keys[i];
    sum += __atomic_fetch_add(&d->bytes[i % 7], (unsigned char)i, __ATOMIC_SEQ_CST);
    sum += __atomic_fetch_nand(&d->counters[i], i, __ATOMIC_RELAXED);
    unsigned char wrong = 0xA5; // as the poison is
    sum +=
        __atomic_compare_exchange_n(&d->bytes[9], &wrong, 1, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    d->sheets[i % 20].cells[i % 40] += (int64_t)i << 29;
  }
  d->sheets[19] = d->sheets[1];
  __builtin_memmove(d->bytes + 1, d->bytes, n / 2);
  return sum + d->odds[n - 1].value + d->bytes[4] + (uint32_t)(d->sheets[19].cells[21] >> 30);
}

// Reads a word every `stride` bytes, again and again. The pause lets the miss handler fall asleep
// between misses, whatever the latencies.
KERNEL sweep(const char *area, int stride, int places, int rounds) {
  uint32_t sum = 0;
  for (int i = 0; i < places * rounds; ++i) {
    sum += *(const uint32_t *)(area + i % places * stride);
    for (volatile int pause = 0; pause < 100; pause = pause + 1) {
    }
  }
  return sum;
}
