// The functions that the C library, OpenBLAS and OpenSSL already do well.
#include "runtime/functions/reference/reference.hpp"
#include "runtime/functions/software/software.hpp"

#include <cblas.h>
#include <openssl/err.h>
#include <openssl/evp.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <stdexcept>

namespace davit::functions::software {

void run(const Copy &job) {
  if (job.bytes)
    std::memcpy(job.out, job.in, job.bytes);
}

void run(const Sgemm &job) {
  if (!job.m || !job.n)
    return;
  // OpenBLAS's kernels for small matrices read a and b even when alpha is 0.
  if (!job.k || job.alpha == 0) {
    Sgemm scaling = job;
    scaling.k = 0;
    return reference::run(scaling);
  }
  const auto size = [](size_t value) { return static_cast<int>(value); };
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size(job.m), size(job.n), size(job.k),
              job.alpha, job.a, size(job.lda), job.b, size(job.ldb), job.beta, job.c,
              size(job.ldc));
}

void run(const AesCbc &job) {
  const auto require = [](bool succeeded) {
    if (succeeded)
      return;
    const char *reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    throw std::runtime_error(std::string("OpenSSL failed: ") + (reason ? reason : "no reason") +
                             "; check that its configuration loads a provider with AES");
  };
  // Fetched once, since the search costs more than a small message does.
  static const std::array ciphers{EVP_CIPHER_fetch(nullptr, "AES-128-CBC", nullptr),
                                  EVP_CIPHER_fetch(nullptr, "AES-192-CBC", nullptr),
                                  EVP_CIPHER_fetch(nullptr, "AES-256-CBC", nullptr)};
  // A context for each job: freeing it wipes the key.
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context(
      EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  require(context && EVP_CipherInit_ex2(context.get(), ciphers.at(job.key_bytes / 8 - 2),
                                        static_cast<const unsigned char *>(job.key),
                                        static_cast<const unsigned char *>(job.iv),
                                        job.direction == DAVIT_ENCRYPT, nullptr));
  EVP_CIPHER_CTX_set_padding(context.get(), 0);
  constexpr size_t most = size_t{1} << 30; // OpenSSL counts in int
  for (size_t done = 0; done < job.bytes; done += most) {
    const auto bytes = static_cast<int>(std::min(most, job.bytes - done));
    int written = 0;
    require(EVP_CipherUpdate(context.get(), static_cast<unsigned char *>(job.out) + done, &written,
                             static_cast<const unsigned char *>(job.in) + done, bytes) &&
            written == bytes);
  }
}

} // namespace davit::functions::software
