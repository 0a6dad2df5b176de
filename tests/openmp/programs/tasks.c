/* Tasks in kernels, under unified shared memory. Holds for any number of threads. */
#include "tests/openmp/programs/check.h"

#pragma omp requires unified_shared_memory

static long fibonacci(int n) {
  if (n < 2)
    return n;
  long a = 0, b = 0;
#pragma omp task shared(a) final(n < 5)
  a = fibonacci(n - 1);
#pragma omp task shared(b) if (n % 3) mergeable priority(n)
  b = fibonacci(n - 2);
#pragma omp taskwait
  return a + b;
}

static void grow(int depth, int *leaves) {
  if (depth == 0) {
#pragma omp atomic
    *leaves += 1;
    return;
  }
  for (int branch = 0; branch < 3; ++branch) {
#pragma omp task
    grow(depth - 1, leaves);
  }
}

static void waits_cover_the_right_tasks(int threads) {
#pragma omp target
  {
    int leaves = 0, late = 0;
#pragma omp parallel num_threads(threads)
    {
#pragma omp single
      {
        CHECK(fibonacci(13) == 233 && !omp_in_explicit_task());
#pragma omp taskgroup
        grow(4, &leaves);
        CHECK(leaves == 81);
        grow(3, &leaves);
      }
      CHECK(leaves == 108);
#pragma omp masked
      {
        dawdle(1000); /* the others have reached the region's end */
        grow(3, &late);
      }
    }
    CHECK(late == 27);
  }
}

static void tasks_keep_their_own_state(int threads) {
#pragma omp target parallel num_threads(threads)
  {
    _Alignas(16) long data[5] = {1, 2, 3, 4, omp_get_thread_num()};
    int steps = 0;
    const int before = omp_get_max_threads();
#pragma omp task untied shared(steps) affinity(data)
    {
      omp_set_num_threads(before + 1);
      steps += (int)data[0];
#pragma omp taskyield
#pragma omp task shared(steps) final(1)
      {
        CHECK(omp_in_final() && omp_in_explicit_task());
        steps += (int)data[3];
      }
#pragma omp taskwait
      steps *= 10;
    }
    data[0] = data[3] = -1;
#pragma omp taskwait
    CHECK(steps == 50 && omp_get_max_threads() == before && !omp_in_final());
  }
}

enum { CELLS = 6, STEPS = 400 };

/* Random tasks on a few cells must give what they give in program order. */
static unsigned shuffle_cells(void) {
  unsigned cells[CELLS] = {1, 2, 3, 4, 5, 6}, random = 1, result = 0;
  for (int step = 0; step < STEPS; ++step) {
    random = random * 1103515245 + 12345;
    const unsigned a = (random >> 8) % CELLS, b = (random >> 16) % CELLS,
                   kind = (random >> 24) % 16;
    const int delay = (int)(random >> 4) % 40;
    if (kind < 7) {
#pragma omp task shared(cells) depend(in : cells[a]) depend(inout : cells[b]) if (kind > 0)
      dawdle(delay), cells[b] = cells[b] * 3 + cells[a];
    } else if (kind < 10) {
#pragma omp task shared(cells) depend(mutexinoutset : cells[a])
      {
        const unsigned before = *(volatile unsigned *)&cells[a];
        dawdle(delay);
        cells[a] = before + step;
      }
    } else if (kind < 14) {
#pragma omp task shared(cells) depend(inoutset : cells[b])
      {
        dawdle(delay);
#pragma omp atomic
        cells[b] ^= step;
      }
    } else if (kind == 14) {
#pragma omp task shared(cells) depend(inout : omp_all_memory)
      cells[0] += cells[CELLS - 1] + cells[a];
    } else {
#pragma omp taskwait depend(in : cells[a])
      result = result * 7 + cells[a];
    }
  }
#pragma omp task shared(cells, result) depend(iterator(i = 0 : CELLS), in : cells[i])
  for (int cell = 0; cell < CELLS; ++cell)
    result = result * 7 + cells[cell];
#pragma omp taskwait
  return result;
}

static void dependences_order_siblings(int threads) {
  const unsigned in_program_order = shuffle_cells();
#pragma omp target parallel num_threads(threads)
#pragma omp single
  {
    CHECK(shuffle_cells() == in_program_order);
    int chain = 0;
    omp_depend_t object; /* Clang 22 parses no form of `destroy` for it in OpenMP 5.2 */
#pragma omp depobj(object) depend(inout : chain)
    for (int link = 0; link < 1500; ++link) {
#pragma omp task shared(chain) depend(depobj : object)
      CHECK(chain++ == link);
    }
#pragma omp taskwait
    CHECK(chain == 1500);
  }
}

static void taskloops_divide_as_asked(int threads) {
#pragma omp target parallel num_threads(threads)
#pragma omp single
  {
    int tasks = 0, longest = 0, last = 0, length = 0;
    long sum = 0;
#pragma omp taskloop num_tasks(7) firstprivate(length) reduction(+ : tasks, sum) lastprivate(last)
    for (int i = 100; i > 0; i -= 2)
      tasks += length++ == 0, sum += i, last = i;
    CHECK(tasks == 7 && sum == 2550 && last == 2);
    tasks = 0;
#pragma omp taskloop grainsize(strict : 8) firstprivate(length) reduction(+ : tasks)               \
    reduction(max : longest)
    for (unsigned i = 0; i < 50; ++i)
      tasks += length++ == 0, longest = length > longest ? length : longest;
    CHECK(tasks == 7 && longest == 8);
#pragma omp taskloop grainsize(8) firstprivate(length) reduction(max : longest) if (0)
    for (int i = 0; i < 47; ++i)
      longest = ++length > longest ? length : longest;
    CHECK(longest >= 8 && longest < 16);
#pragma omp taskloop nogroup shared(sum)
    for (int i = 0; i < length; ++i)
      sum = 0;
#pragma omp taskwait
    CHECK(sum == 2550);
  }
}

static void tasks_reduce(int threads) {
#pragma omp target
  {
    int sum = 0, bins[4] = {0}, width = 3, team = 0;
#pragma omp parallel num_threads(threads)
#pragma omp single
#pragma omp taskgroup task_reduction(+ : sum, bins[0 : width])
    for (int i = 0; i < 30; ++i) {
#pragma omp task in_reduction(+ : sum, bins[0 : width])
      {
        sum += i, bins[i % 3] += 1;
#pragma omp task in_reduction(+ : sum)
        sum += 1000;
      }
    }
    CHECK(sum == 30435 && bins[0] == 10 && bins[2] == 10 && bins[3] == 0);
    sum = 0;
#pragma omp parallel num_threads(threads) reduction(task, + : sum) reduction(task, + : team)
    {
      team += 1;
      for (int i = 0; i < 5; ++i) {
#pragma omp task in_reduction(+ : sum)
        sum += 2;
      }
    }
    CHECK(sum == team * 10);
  }
}

static void a_detached_task_holds_back_its_dependants(int threads) {
#pragma omp target parallel num_threads(threads)
#pragma omp single
  {
    int value = 0, fulfilled = 0;
    omp_event_handle_t event = 0;
#pragma omp task detach(event) shared(value) depend(out : value)
    value = 1;
#pragma omp task shared(value, fulfilled) depend(inout : value)
    value += fulfilled;
#pragma omp task shared(fulfilled)
    {
      dawdle(500);
      fulfilled = 10;
      omp_fulfill_event(event);
    }
#pragma omp taskwait
    CHECK(value == 11);
  }
}

static void a_cancelled_group_drops_its_tasks(int threads) {
#pragma omp target parallel num_threads(threads)
#pragma omp single
  {
    int ran = 0;
#pragma omp taskgroup
    for (int i = 0; i < 300; ++i) {
#pragma omp task shared(ran) depend(inout : ran)
      {
        ran += 1;
#pragma omp cancel taskgroup if (i == 4)
      }
    }
    CHECK(ran == (omp_get_cancellation() ? 5 : 300));
  }
}

int main(void) {
  for (int threads = 1; threads <= 10; threads += 3) {
    waits_cover_the_right_tasks(threads);
    tasks_keep_their_own_state(threads);
    dependences_order_siblings(threads);
    taskloops_divide_as_asked(threads);
    tasks_reduce(threads);
    a_detached_task_holds_back_its_dependants(threads);
    a_cancelled_group_drops_its_tasks(threads);
  }
  puts("passed");
}
