// A program for the davit command to run. Its first argument says how it behaves.
#include <davit/davit.h>

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { pages = 48, rounds = 20 };

struct node {
  struct node *next;
  char rest[4088];
};

DAVIT_PORTABLE long walk(const struct node *node) {
  long steps = 0;
  for (; node && steps < (long)pages * rounds; ++steps)
    node = node->next;
  return steps;
}

DAVIT_PORTABLE long twice(long value) { return 2 * value; }

// As a container's seccomp profile does.
static int forbid_personality(void) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_personality, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "";
  if (strcmp(mode, "confine") == 0)
    return forbid_personality() ? 77 : execv(argv[2], argv + 2);

  struct node *ring = calloc(pages, sizeof *ring);
  for (int i = 0; i < pages; ++i)
    ring[i].next = &ring[(i + 7) % pages];
  if (strcmp(mode, "fault") == 0)
    ring[7].next = (struct node *)16;
  const long steps = twice(walk(ring));
  if (strcmp(mode, "fork") == 0) {
    if (fork() == 0)
      exit(walk(ring) > 0 ? 0 : 1);
    wait(NULL);
  }
  if (strcmp(mode, "addresses") == 0) {
    void *later = malloc(5000);
    printf("%p %p %p\n", (void *)&steps, (void *)ring, later);
    free(later);
  }
  printf("%ld\n", steps);
  free(ring);
  return 0;
}
