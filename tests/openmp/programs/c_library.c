/* The C library in kernels. Each mem* and str* result is compared with the host's own. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "tests/openmp/programs/check.h"

#include <davit/davit.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <threads.h>
#include <unistd.h>

enum { ROOM = 96 };

static unsigned long mix(unsigned long hash, long value) { return hash * 1000003 + value; }
static long place(const void *found, const char *start) {
  return found ? (const char *)found - start : -1;
}
static int sign(int value) { return (value > 0) - (value < 0); }

static void fill(char *text, size_t length) {
  for (size_t i = 0; i < length; ++i)
    text[i] = "ab\xE9,c\x80 ab\x01"[i * i % 10];
  text[length] = 0;
}

/* `end` is the start of a page that must not be touched; `out` straddles two pages. */
static unsigned long exercise(char *end, char *out) {
  unsigned long hash = 0;
  for (size_t length = 0; length < 45; length += 1 + length / 18) {
    char *text = end - length - 1;
    fill(text, length);
    for (int shift = 0; shift < 9; ++shift) {
      char *to = out + shift, *rest = NULL;
      const char wanted = "ab\xE9,c\x80z\x01"[shift];
      memset(out, '#', ROOM);
      memcpy(to, text, length + 1);
      to[length / 2] += length > 0 && shift % 2 ? 100 : 0;
      const long results[] = {(long)strlen(text),
                              (long)strnlen(text, shift * 5),
                              sign(memcmp(to, text, length)),
                              sign(strcmp(text, to)),
                              sign(strncmp(to, text, shift * 3)),
                              place(memchr(text, wanted, length), text),
                              place(memrchr(text, wanted, length), text),
                              place(strchr(text, wanted), text),
                              place(strrchr(text, wanted), text),
                              place(strstr(text, text + length * shift / 8), text),
                              place(memmem(text, length, " a", shift % 3), text),
                              place(strpbrk(text, " ,"), text),
                              (long)strspn(text, "ab\x01"),
                              (long)strcspn(text, "\x80 ")};
      for (size_t i = 0; i < sizeof results / sizeof *results; ++i)
        hash = mix(hash, results[i]);
      memmove(to + shift, to, length);
      memmove(out, to + 1, length);
      hash = mix(hash, place(memccpy(out + 50, text, wanted, length), out));
      for (int i = 0; i < ROOM; ++i)
        hash = mix(hash, out[i]);
      strncpy(to, text, 20)[20] = 0;
      strncat(to, text, shift);
      char *copy = strdup(to);
      hash = mix(hash, place(stpcpy(to + 1, copy), out));
      free(copy);
      for (char *word = strtok_r(to, "b ", &rest); word; word = strtok_r(NULL, "b ", &rest))
        hash = mix(hash, place(word, out));
      for (int i = 0; i < ROOM; ++i)
        hash = mix(hash, out[i]);
    }
  }
  return hash;
}

DAVIT_PORTABLE unsigned long exercise_in_kernel(char *end, char *out) { return exercise(end, out); }

static void strings_match_the_hosts(void) {
  const size_t page = getpagesize();
  char *pages = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pages != MAP_FAILED && mprotect(pages + 2 * page, page, PROT_NONE) == 0);
  char *end = pages + 2 * page, *out = pages + page - 24;
  CHECK(exercise_in_kernel(end, out) == exercise(end, out));
}

struct record {
  int key, position, padding;
};

static int by_key(const void *a, const void *b) {
  return ((const struct record *)a)->key - ((const struct record *)b)->key;
}

DAVIT_PORTABLE void sorting_calls_back(struct record *records, int count) {
  for (int i = 0; i < count; ++i)
    records[i] = (struct record){i * 37 % 50 * 2, i, 0};
  qsort(records, count, sizeof *records, by_key);
  for (int i = 1; i < count; ++i)
    CHECK(records[i - 1].key <= records[i].key &&
          records[i].key == records[i].position * 37 % 50 * 2);
  for (int key = -1; key <= 100; ++key) {
    const struct record wanted = {key, 0, 0};
    const struct record *found = bsearch(&wanted, records, count, sizeof *records, by_key);
    CHECK(key % 2 == 0 && key < 100 ? found && found->key == key : !found);
  }
}

DAVIT_PORTABLE void native_calls_work_on_each_thread(double angle) {
#pragma omp parallel num_threads(4)
  {
    const int self = omp_get_thread_num();
    char *text = realloc(calloc(1, 8), 300000);
    snprintf(text, 64, "%d %.3f %s", self, pow(sin(angle), 2) + pow(cos(angle), 2), "x");
    CHECK(strtol(text, NULL, 10) == self && strcmp(strchr(text, ' '), " 1.000 x") == 0);
    free(text);
    errno = 0;
    strtol(self % 2 ? "99999999999999999999999" : "9", NULL, 10);
#pragma omp barrier
    CHECK(errno == (self % 2 ? ERANGE : 0));
  }
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static volatile int counter, initialised;

static void add_slowly(volatile int *value) {
  const int before = *value;
  dawdle(30);
  *value = before + 1;
}
static void initialise(void) { add_slowly(&initialised); }

static void *count_under_mutex(void *unused) {
  for (int round = 0; round < 200; ++round) {
    CHECK(pthread_mutex_lock(&mutex) == 0);
    add_slowly(&counter);
    CHECK(pthread_mutex_unlock(&mutex) == 0);
  }
  return unused;
}

DAVIT_PORTABLE int pthread_objects_work_between_threads(void) {
  pthread_barrier_t barrier;
  pthread_spinlock_t spin;
  sem_t semaphore;
  int threads = 0, serial = 0, spun = 0;
  pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
  sem_init(&semaphore, 0, 0);
#pragma omp parallel num_threads(4) reduction(+ : serial)
  {
    pthread_once(&once, initialise);
    CHECK(initialised == 1);
    count_under_mutex(NULL);
#pragma omp single
    pthread_barrier_init(&barrier, NULL, threads = omp_get_num_threads());
    for (int round = 1; round <= 3; ++round) {
      pthread_spin_lock(&spin);
      add_slowly(&spun);
      pthread_spin_unlock(&spin);
      serial += pthread_barrier_wait(&barrier) != 0;
      CHECK(spun >= round * threads);
    }
    if (omp_get_thread_num() == 0) {
      usleep(20);
      for (int token = 0; token < threads; ++token)
        sem_post(&semaphore);
    }
    CHECK(sem_wait(&semaphore) == 0);
  }
  CHECK(serial == 3 && spun == 3 * threads && sem_trywait(&semaphore) == -1);
  return threads;
}

static int c11_initialised;
static void initialise_for_c11(void) { add_slowly(&c11_initialised); }

DAVIT_PORTABLE void c11_objects_work_between_threads(void) {
  once_flag flag = ONCE_FLAG_INIT;
  mtx_t lock;
  cnd_t changed;
  int turn = 0;
  CHECK(mtx_init(&lock, mtx_timed) == thrd_success && cnd_init(&changed) == thrd_success);
#pragma omp parallel num_threads(4)
  {
    call_once(&flag, initialise_for_c11);
    CHECK(c11_initialised == 1 && mtx_lock(&lock) == thrd_success);
    while (turn != omp_get_num_threads() - 1 - omp_get_thread_num())
      cnd_wait(&changed, &lock);
    CHECK(cnd_timedwait(&changed, &lock, &(struct timespec){0, 0}) == thrd_timedout);
    CHECK(mtx_trylock(&lock) == thrd_busy && thrd_sleep(&(struct timespec){0, 900}, NULL) == 0);
    ++turn;
    cnd_broadcast(&changed);
    mtx_unlock(&lock);
  }
}

DAVIT_PORTABLE void each_thread_is_its_own(void) {
  pthread_key_t key;
  pthread_t selves[4];
  CHECK(pthread_key_create(&key, NULL) == 0);
#pragma omp parallel num_threads(4)
  {
    const int self = omp_get_thread_num();
    CHECK(!pthread_getspecific(key) && pthread_setspecific(key, &self) == 0);
    selves[self] = pthread_self();
#pragma omp barrier
    CHECK(pthread_getspecific(key) == &self);
    for (int other = 0; other < self; ++other)
      CHECK(!pthread_equal(selves[other], pthread_self()));
  }
  pthread_key_delete(key);
}

DAVIT_PORTABLE void spin_waits_make_progress(void) {
  static volatile int turn; /* Clang forgets that a captured local variable is volatile */
  int atomic_turn = 0;
#pragma omp parallel num_threads(2)
  for (int mine = omp_get_thread_num(); mine < 6; mine += omp_get_num_threads()) {
    while (turn != mine) {
    }
    turn = mine + 1;
    for (int seen = -1; seen != mine;) {
#pragma omp flush
#pragma omp atomic read
      seen = atomic_turn;
    }
#pragma omp atomic write
    atomic_turn = mine + 1;
  }
  CHECK(turn == 6 && atomic_turn == 6);
}

int main(void) {
  strings_match_the_hosts();
  static struct record records[700];
  sorting_calls_back(records, 700);
  native_calls_work_on_each_thread(0.7);

  pthread_t host_thread;
  CHECK(pthread_create(&host_thread, NULL, count_under_mutex, NULL) == 0);
  const int threads = pthread_objects_work_between_threads();
  pthread_join(host_thread, NULL);
  pthread_once(&once, initialise);
  CHECK(counter == 200 * (threads + 1) && initialised == 1);

  c11_objects_work_between_threads();
  each_thread_is_its_own();
  each_thread_is_its_own(); /* with the same key again */
  spin_waits_make_progress();
  puts("passed");
}
