// AES (FIPS 197) in CBC mode, for simulated units, which may not depend on OpenSSL.
#include "runtime/functions/reference/reference.hpp"

#include <bit>
#include <cstring>

namespace davit::functions::reference {
namespace {

static_assert(std::endian::native == std::endian::little, "a column's first byte is its lowest");

using State = std::array<uint32_t, 4>; // by column
using Box = std::array<uint8_t, 256>;

// Multiplies each of four bytes by x in GF(2^8).
constexpr uint32_t doubled(uint32_t bytes) {
  return ((bytes & 0x7f7f7f7f) << 1) ^ (((bytes >> 7) & 0x01010101) * 0x1b);
}

constexpr Box forward_box = [] {
  // x + 1 generates the field, so the inverse of a power is another power.
  Box powers{1};
  for (size_t i = 1; i < powers.size(); ++i)
    powers[i] = static_cast<uint8_t>(powers[i - 1] ^ doubled(powers[i - 1]));
  Box box{0x63};
  for (size_t i = 0; i < 255; ++i) {
    uint8_t value = 0x63;
    for (int shift = 0; shift <= 4; ++shift)
      value ^= std::rotl(powers[255 - i], shift);
    box[powers[i]] = value;
  }
  return box;
}();

constexpr Box inverse_box = [] {
  Box box{};
  for (size_t i = 0; i < box.size(); ++i)
    box[forward_box[i]] = static_cast<uint8_t>(i);
  return box;
}();

// SubBytes, with row r taken from the column `r * shift` further on.
State substitute_and_shift(const State &state, const Box &box, size_t shift) {
  State result{};
  for (size_t column = 0; column < 4; ++column)
    for (size_t row = 0; row < 4; ++row)
      result[column] |= uint32_t{box[(state[(column + row * shift) % 4] >> 8 * row) & 0xff]}
                        << 8 * row;
  return result;
}

uint32_t mix(uint32_t column) {
  const uint32_t next = std::rotr(column, 8);
  return doubled(column ^ next) ^ next ^ std::rotr(column ^ next, 16);
}

// The inverse of MixColumns is MixColumns after a product with 4x^2 + 5.
uint32_t unmix(uint32_t column) {
  return mix(column ^ doubled(doubled(column ^ std::rotr(column, 16))));
}

State operator^(const State &a, const State &b) {
  return {a[0] ^ b[0], a[1] ^ b[1], a[2] ^ b[2], a[3] ^ b[3]};
}

class Cipher {
public:
  Cipher(const void *key, size_t key_bytes) : rounds_(key_bytes / 4 + 6) {
    const size_t key_words = key_bytes / 4;
    const auto word = [this](size_t i) -> uint32_t & { return keys_[i / 4][i % 4]; };
    const auto substitute = [](uint32_t w) { return substitute_and_shift({w}, forward_box, 0)[0]; };
    std::memcpy(keys_.data(), key, key_bytes);
    uint32_t constant = 1;
    for (size_t i = key_words; i < 4 * (rounds_ + 1); ++i) {
      uint32_t previous = word(i - 1);
      if (i % key_words == 0) {
        previous = substitute(std::rotr(previous, 8)) ^ constant;
        constant = doubled(constant);
      } else if (key_words == 8 && i % key_words == 4) {
        previous = substitute(previous);
      }
      word(i) = word(i - key_words) ^ previous;
    }
  }

  State encrypt(State state) const {
    for (size_t round = 0; round < rounds_; ++round) {
      state = substitute_and_shift(state ^ keys_[round], forward_box, 1);
      if (round + 1 < rounds_)
        for (uint32_t &column : state)
          column = mix(column);
    }
    return state ^ keys_[rounds_];
  }

  State decrypt(State state) const {
    state = state ^ keys_[rounds_];
    for (size_t round = rounds_; round-- > 0;) {
      state = substitute_and_shift(state, inverse_box, 3) ^ keys_[round];
      if (round > 0)
        for (uint32_t &column : state)
          column = unmix(column);
    }
    return state;
  }

private:
  size_t rounds_;
  std::array<State, 15> keys_{};
};

} // namespace

void run(const AesCbc &job) {
  const Cipher cipher(job.key, job.key_bytes);
  State chain;
  std::memcpy(chain.data(), job.iv, sizeof chain);
  for (size_t offset = 0; offset < job.bytes; offset += sizeof(State)) {
    State in;
    std::memcpy(in.data(), static_cast<const char *>(job.in) + offset, sizeof in);
    const bool encrypting = job.direction == DAVIT_ENCRYPT;
    const State out = encrypting ? cipher.encrypt(in ^ chain) : cipher.decrypt(in) ^ chain;
    chain = encrypting ? out : in;
    std::memcpy(static_cast<char *>(job.out) + offset, out.data(), sizeof out);
  }
}

} // namespace davit::functions::reference
