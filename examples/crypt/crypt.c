/* Encrypts or decrypts a file with AES-CBC and PKCS #7 padding, as `openssl enc` does.
 *
 * Nothing here knows of a device. `davit_aes_cbc` gets plain pointers, and runs on a crypto device
 * where there is one and in OpenSSL where there is not. */
#include <davit/davit.h>
#include <davit/functions.h>

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Both buffers are pinned during a job, and an ordinary user may pin 8 MiB. */
enum { BLOCK = 16, CHUNK = 2 << 20 };

static const char usage[] = "usage: crypt [-d] [-v] -K KEY -iv IV INPUT OUTPUT\n"
                            "  -K KEY  32, 48 or 64 hexadecimal digits, for AES-128, -192 or -256\n"
                            "  -iv IV  32 hexadecimal digits\n"
                            "  -d      decrypt\n"
                            "  -v      say where the cipher ran\n"
                            "A file named - is standard input or output.\n";

struct cipher {
  unsigned char key[32], iv[BLOCK];
  size_t key_bytes;
  uint32_t direction;
};

/* The output has this name until it is whole, so that a failure destroys no file. */
static char *partial_path;

__attribute__((format(printf, 1, 2))) static _Noreturn void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("davit: crypt: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  if (partial_path)
    unlink(partial_path);
  exit(1);
}

/* Returns the number of bytes, or 0 unless `text` is pairs of digits that fit. */
static size_t parse_hex(const char *text, unsigned char *bytes, size_t capacity) {
  size_t count = 0;
  for (; *text; text += 2) {
    if (count == capacity || !isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]))
      return 0;
    bytes[count++] = (unsigned char)strtoul((char[]){text[0], text[1], 0}, NULL, 16);
  }
  return count;
}

/* The partial output may be plain text, so an interrupted run must not leave it behind. */
static void remove_partial_and_end(int number) {
  unlink(partial_path);
  signal(number, SIG_DFL);
  raise(number);
}

static void remove_partial_on(int number) {
  if (signal(number, remove_partial_and_end) == SIG_IGN)
    signal(number, SIG_IGN);
}

/* Sets `*final_path` if the output is to be renamed. */
static FILE *open_output(const char *path, char **final_path) {
  struct stat status;
  if (strcmp(path, "-") == 0)
    return stdout;
  const bool exists = stat(path, &status) == 0;
  if (exists && !S_ISREG(status.st_mode))
    return fopen(path, "wb");
  char *name = NULL;
  *final_path = exists ? realpath(path, NULL) : strdup(path);
  if (!*final_path || (exists && access(path, W_OK) != 0) ||
      asprintf(&name, "%s.XXXXXX", *final_path) < 0)
    return NULL;
  const int file = mkstemp(name);
  if (file < 0)
    return NULL;
  partial_path = name;
  remove_partial_on(SIGHUP);
  remove_partial_on(SIGINT);
  remove_partial_on(SIGTERM);
  const mode_t mask = umask(0);
  umask(mask);
  fchmod(file, exists ? status.st_mode & 0777 : 0666 & ~mask);
  return fdopen(file, "wb");
}

static size_t without_padding(const unsigned char *plain, size_t bytes) {
  const size_t padding = plain[bytes - 1];
  bool valid = padding >= 1 && padding <= BLOCK;
  for (size_t i = 1; valid && i <= padding; ++i)
    valid = plain[bytes - i] == padding;
  if (!valid)
    fail("the padding is wrong; check the key, and that the input is whole");
  return bytes - padding;
}

static void transform(struct cipher *cipher, FILE *input, FILE *output) {
  static unsigned char in[CHUNK + BLOCK], out[CHUNK + BLOCK];
  const bool encrypt = cipher->direction == DAVIT_ENCRYPT;
  for (bool last = false; !last;) {
    size_t bytes = fread(in, 1, CHUNK, input);
    last = ungetc(getc(input), input) == EOF;
    if (ferror(input))
      fail("cannot read the input: %s", strerror(errno));
    if (last && encrypt) {
      const size_t padding = BLOCK - bytes % BLOCK;
      memset(in + bytes, (int)padding, padding);
      bytes += padding;
    }
    if (bytes == 0 || bytes % BLOCK != 0)
      fail("the input is not whole 16-byte blocks, so it is cut short or is not AES-CBC");

    if (davit_aes_cbc(out, in, bytes, cipher->key, cipher->key_bytes, cipher->iv,
                      cipher->direction) != DAVIT_OK)
      fail("%s", davit_last_error());

    memcpy(cipher->iv, (encrypt ? out : in) + bytes - BLOCK, BLOCK);
    if (last && !encrypt)
      bytes = without_padding(out, bytes);
    if (fwrite(out, 1, bytes, output) != bytes)
      fail("cannot write the output: %s", strerror(errno));
  }
}

int main(int argc, char **argv) {
  static const struct option options[] = {
      {"iv", required_argument, NULL, 'i'}, {"help", no_argument, NULL, 'h'}, {0}};
  struct cipher cipher = {.direction = DAVIT_ENCRYPT};
  const char *key = NULL, *iv = NULL;
  bool verbose = false, understood = true;
  opterr = 0;
  for (int option; (option = getopt_long_only(argc, argv, "K:dvh", options, NULL)) != -1;) {
    if (option == 'K')
      key = optarg;
    else if (option == 'i')
      iv = optarg;
    else if (option == 'd')
      cipher.direction = DAVIT_DECRYPT;
    else if (option == 'v')
      verbose = true;
    else if (option == 'h')
      return fputs(usage, stdout) < 0;
    else
      understood = false;
  }
  if (!understood || !key || !iv || argc - optind != 2) {
    fprintf(stderr, "davit: %s", usage);
    return 2;
  }
  cipher.key_bytes = parse_hex(key, cipher.key, sizeof cipher.key);
  if (cipher.key_bytes != 16 && cipher.key_bytes != 24 && cipher.key_bytes != 32)
    fail("the key must be 32, 48 or 64 hexadecimal digits; `openssl rand -hex 32` makes one");
  if (parse_hex(iv, cipher.iv, BLOCK) != BLOCK)
    fail("the IV must be 32 hexadecimal digits; `openssl rand -hex 16` makes one");

  const char *const input_path = argv[optind], *const output_path = argv[optind + 1];
  FILE *const input = strcmp(input_path, "-") == 0 ? stdin : fopen(input_path, "rb");
  if (!input)
    fail("cannot read %s: %s", input_path, strerror(errno));
  char *final_path = NULL;
  FILE *const output = open_output(output_path, &final_path);
  if (!output)
    fail("cannot write %s: %s", output_path, strerror(errno));

  transform(&cipher, input, output);

  if (fflush(output) != 0 ||
      (final_path && (fsync(fileno(output)) != 0 || rename(partial_path, final_path) != 0)))
    fail("cannot write %s: %s", output_path, strerror(errno));
  free(final_path);
  davit_job_info call = {.size = sizeof call};
  if (verbose && davit_last_call(&call) == DAVIT_OK)
    fprintf(stderr, "davit: crypt: ran on %s%s%s\n", call.backend, *call.reason ? ": " : "",
            call.reason);
  return 0;
}
