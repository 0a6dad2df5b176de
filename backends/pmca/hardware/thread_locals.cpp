#include "backends/pmca/hardware/thread_locals.hpp"

#include <cstring>
#include <link.h>
#include <span>

namespace davit::pmca {

const ThreadLocals::Block *ThreadLocals::block_of(const char *native) {
  const auto find = [&]() -> const Block * {
    for (const Block &block : blocks_)
      if (size_t(native - block.begin) < block.bytes)
        return &block;
    return nullptr;
  };
  if (const Block *block = find())
    return block;
  blocks_.clear();
  dl_iterate_phdr(
      [](dl_phdr_info *library, size_t, void *blocks) {
        for (const auto &header : std::span(library->dlpi_phdr, library->dlpi_phnum))
          if (header.p_type == PT_TLS && library->dlpi_tls_data)
            static_cast<std::vector<Block> *>(blocks)->push_back(
                {static_cast<char *>(library->dlpi_tls_data), header.p_memsz, header.p_align,
                 reinterpret_cast<const char *>(library->dlpi_addr + header.p_vaddr),
                 header.p_filesz});
        return 0;
      },
      &blocks_);
  return find();
}

void *ThreadLocals::address_for(unsigned pe, void *native) {
  const Block *block = pe == 0 ? nullptr : block_of(static_cast<char *>(native));
  if (!block)
    return native;
  auto [place, added] = copies_.try_emplace({pe, block->image, block->bytes});
  Copy &copy = place->second;
  if (added) {
    const size_t alignment = std::max<size_t>(block->alignment, 1);
    copy.storage.resize(block->bytes + alignment);
    copy.begin = copy.storage.data() + size_t(block->begin - copy.storage.data()) % alignment;
    std::memcpy(copy.begin, block->image, block->image_bytes);
  }
  return copy.begin + (static_cast<char *>(native) - block->begin);
}

} // namespace davit::pmca
