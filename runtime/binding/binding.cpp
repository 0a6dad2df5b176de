// Fills in a device image's imports from the host's exports. <davit/abi.h> describes both.
#include "runtime/binding/binding.hpp"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <link.h>
#include <mutex>
#include <span>

namespace davit::binding {
namespace {

std::atomic<uint64_t> generation;

class Registry {
public:
  void add(const davit_exports &exports) {
    const std::scoped_lock lock(mutex_);
    files_.push_back({&exports, 0});
    // A file without target regions does not say what it requires, but all files must agree.
    unified_memory_ |= exports.unified_memory != 0;
  }

  void remove(const davit_exports &exports) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(files_, [&](const File &file) { return file.exports == &exports; });
    std::erase_if(links_, [&](const Link &link) { return link.exports == &exports; });
    changed();
  }

  void bind(const davit_imports &table) {
    const std::scoped_lock lock(mutex_);
    const davit_exports *host = claim(table);
    for (uint32_t i = 0; i < table.import_count; ++i)
      choose(table.imports[i], host ? host->exports[i] : davit_export{});
    if (host && !unified_memory_) {
      links_.push_back({&table, host});
      changed();
    }
  }

  void unbind(const davit_imports &table) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(links_, [&](const Link &link) { return link.imports == &table; });
    changed();
  }

  std::vector<Link> links_of(const void *address_in_image) {
    // The loader holds its own lock while constructors take ours, so it is not asked under ours.
    std::vector<Link> links;
    {
      const std::scoped_lock lock(mutex_);
      links = links_;
    }
    const void *image = object_of(address_in_image);
    std::erase_if(links, [&](const Link &link) { return object_of(link.imports) != image; });
    return links;
  }

private:
  struct File {
    const davit_exports *exports;
    unsigned claims;
  };

  void changed() { generation = links_.empty() ? 0 : ++changes_; }

  /// One object file may be linked into several libraries. Each device loads their images in the
  /// order in which the libraries were loaded, so the copies take turns.
  const davit_exports *claim(const davit_imports &table) {
    File *next = nullptr;
    for (File &file : files_)
      if (file.exports->id == table.id && file.exports->count == table.import_count &&
          (!next || file.claims < next->claims))
        next = &file;
    if (!next)
      return nullptr;
    ++next->claims;
    return next->exports;
  }

  void choose(davit_import &import, const davit_export &host) const {
    const bool shared = unified_memory_ && (import.flags & DAVIT_IMPORT_VARIABLE);
    const bool namesake = host.is_local && !(import.flags & DAVIT_IMPORT_STATIC);
    if (host.address && (!import.address || shared || namesake))
      import.address = host.address;
  }

  std::mutex mutex_;
  std::vector<File> files_;
  std::vector<Link> links_;
  uint64_t changes_ = 0;
  bool unified_memory_ = false;
};

/// Never destroyed: the destructors of the program's files run after those of static objects.
Registry &registry() {
  static auto *const instance = new Registry;
  return *instance;
}

/// The gold linker gives an undefined hidden weak symbol the address of the image, in place of
/// null.
void clear_undefined(const davit_imports &table) {
  const void *image = object_of(&table);
  for (davit_import &import : std::span(table.imports, table.import_count))
    if (import.address == image)
      import.address = nullptr;
}

void require_definitions(const davit_imports &table) {
  bool missing = false;
  for (const davit_import &import : std::span(table.imports, table.import_count))
    if (!import.address && !(import.flags & DAVIT_IMPORT_WEAK)) {
      std::fprintf(stderr,
                   "davit: the device code of %s uses '%s', which neither the device image nor the "
                   "host defines. Link the file that defines it\n",
                   table.file, import.name);
      missing = true;
    }
  if (missing) {
    // exit would run libomptarget's destructors while it holds the locks under which it loads us.
    std::fflush(nullptr);
    std::_Exit(EXIT_FAILURE);
  }
}

} // namespace

const void *object_of(const void *address) {
  Dl_info object{};
  return dladdr(address, &object) ? object.dli_fbase : nullptr;
}

// An object that can be loaded anywhere keeps its pointers in a writable segment, to relocate them.
bool leads_nowhere(const void *address) {
  const auto holds = [](dl_phdr_info *object, size_t, void *wanted) -> int {
    for (const ElfW(Phdr) &segment : std::span(object->dlpi_phdr, object->dlpi_phnum))
      if (object->dlpi_addr != 0 && segment.p_type == PT_LOAD && !(segment.p_flags & PF_W) &&
          uintptr_t(wanted) - object->dlpi_addr - segment.p_vaddr < segment.p_memsz)
        return 1;
    return 0;
  };
  return dl_iterate_phdr(holds, const_cast<void *>(address)) != 0;
}

std::vector<Link> links_of(const void *address_in_image) {
  return registry().links_of(address_in_image);
}

uint64_t generation_of_links() { return generation; }

} // namespace davit::binding

void davit_rt_add_exports(const davit_exports *exports) {
  davit::binding::registry().add(*exports);
}

void davit_rt_remove_exports(const davit_exports *exports) {
  davit::binding::registry().remove(*exports);
}

void davit_rt_bind(const davit_imports *imports) {
  davit::binding::clear_undefined(*imports);
  davit::binding::registry().bind(*imports);
  davit::binding::require_definitions(*imports);
  for (const davit_fixup &fixup : std::span(imports->fixups, imports->fixup_count)) {
    const uintptr_t value = reinterpret_cast<uintptr_t>(fixup.import->address) + fixup.offset;
    std::memcpy(fixup.where, &value, sizeof value); // it may be in a packed struct
  }
}

void davit_rt_unbind(const davit_imports *imports) { davit::binding::registry().unbind(*imports); }
