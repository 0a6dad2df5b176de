// The CBC examples of NIST SP 800-38A, appendix F.2.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace davit::test::nist {

inline std::vector<uint8_t> from_hex(const std::string &text) {
  std::vector<uint8_t> bytes;
  for (size_t at = 0; at < text.size(); at += 2)
    bytes.push_back(std::stoi(text.substr(at, 2), nullptr, 16));
  return bytes;
}

struct Example {
  const char *key, *cipher;
};

inline constexpr const char *iv = "000102030405060708090a0b0c0d0e0f";
inline constexpr const char *plain =
    "6bc1bee22e409f96e93d7e117393172aae2d8a571e03ac9c9eb76fac45af8e51"
    "30c81c46a35ce411e5fbc1191a0a52eff69f2445df4f9b17ad2b417be66c3710";
inline constexpr std::array examples{
    Example{"2b7e151628aed2a6abf7158809cf4f3c",
            "7649abac8119b246cee98e9b12e9197d5086cb9b507219ee95db113a917678b2"
            "73bed6b8e3c1743b7116e69e222295163ff1caa1681fac09120eca307586e1a7"},
    Example{"8e73b0f7da0e6452c810f32b809079e562f8ead2522c6b7b",
            "4f021db243bc633d7178183a9fa071e8b4d9ada9ad7dedf4e5e738763f69145a"
            "571b242012fb7ae07fa9baac3df102e008b0e27988598881d920a9e64f5615cd"},
    Example{"603deb1015ca71be2b73aef0857d77811f352c073b6108d72d9810a30914dff4",
            "f58c4c04d6e5f1ba779eabfb5f7bfbd69cfc4e967edb808d679f777bc6702c7d"
            "39f23369a9d9bacfa530e26304231461b2eb05e2c39be9fcda6c19078c6a9d1b"}};

} // namespace davit::test::nist
