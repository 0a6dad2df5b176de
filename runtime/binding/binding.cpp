// Fills in a device image's imports from the host's exports. <davit/abi.h> describes both.
#include <davit/abi.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <span>
#include <vector>

namespace davit::binding {
namespace {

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
  }

  void bind(const davit_imports &table) {
    const std::scoped_lock lock(mutex_);
    const davit_exports *host = claim(table);
    for (uint32_t i = 0; i < table.import_count; ++i)
      choose(table.imports[i], host ? host->exports[i] : davit_export{});
  }

private:
  struct File {
    const davit_exports *exports;
    unsigned claims;
  };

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
  bool unified_memory_ = false;
};

/// Never destroyed: the destructors of the program's files run after those of static objects.
Registry &registry() {
  static auto *const instance = new Registry;
  return *instance;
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
} // namespace davit::binding

void davit_rt_add_exports(const davit_exports *exports) {
  davit::binding::registry().add(*exports);
}

void davit_rt_remove_exports(const davit_exports *exports) {
  davit::binding::registry().remove(*exports);
}

void davit_rt_bind(const davit_imports *imports) {
  davit::binding::registry().bind(*imports);
  davit::binding::require_definitions(*imports);
  for (const davit_fixup &fixup : std::span(imports->fixups, imports->fixup_count)) {
    const uintptr_t value = reinterpret_cast<uintptr_t>(fixup.import->address) + fixup.offset;
    std::memcpy(fixup.where, &value, sizeof value); // it may be in a packed struct
  }
}
