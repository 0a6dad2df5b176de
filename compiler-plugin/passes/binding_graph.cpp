// Records which functions and variables each function uses. From that the runtime learns which of
// the host's variables a kernel can reach by name, and so behind the back of `map`.
#include "compiler-plugin/passes/binding.hpp"
#include "compiler-plugin/passes/tables.hpp"

namespace davit::passes {
namespace {

/// The linker gathers the files' graphs here, and names the bounds.
constexpr StringLiteral graph_section = "davit_graphs";
constexpr StringLiteral captured_metadata = "davit.captured";

bool holds_pointers(const Type *type) {
  return type->isPointerTy() || any_of(type->subtypes(), holds_pointers);
}

/// Private variables are the compiler's own. The linker may drop a group's local variable, so the
/// graph must not name that.
bool is_mutable(const GlobalObject &object) {
  const auto *variable = dyn_cast<GlobalVariable>(&object);
  return variable && !variable->isConstant() && !variable->hasPrivateLinkage() &&
         !(variable->hasLocalLinkage() && variable->hasComdat());
}

bool is_of_interest(const GlobalObject &object) {
  if (object.getName().starts_with("davit_rt_"))
    return false;
  if (const auto *function = dyn_cast<Function>(&object))
    return !function->isIntrinsic() && !is_twin(*function);
  return isa<GlobalVariable>(object) && !object.isThreadLocal() && !object.hasAppendingLinkage() &&
         !object.getName().starts_with(".");
}

/// Whether other files can name it. One that uses an inline function has its own copy.
bool is_visible(const GlobalObject &object) {
  return object.isDeclaration() || !object.isDiscardableIfUnused() ||
         any_of(object.users(), IsaPred<GlobalAlias>);
}

bool only_regions_use(const Value &value) {
  return all_of(value.users(), [](const User *user) {
    if (const auto *instruction = dyn_cast<Instruction>(user)) {
      const StringRef function = instruction->getFunction()->getName();
      return function.starts_with(region_prefix) || function.starts_with(".omp") ||
             function.starts_with(".red_");
    }
    return !isa<GlobalValue>(user) && only_regions_use(*user);
  });
}

class GraphBuilder {
public:
  GraphBuilder(Module &module, const ImportSlots &slots)
      : module_(module), slots_(slots), builder_(module.getContext()) {}

  void run() {
    for (GlobalObject &object : module_.global_objects())
      // Another file may declare an array without its size.
      if (!object.isDeclaration() && is_visible(object) && is_of_interest(object) &&
          object.getName() != "main" &&
          (isa<Function>(object) || object.getValueType()->isAggregateType()))
        nodes_.insert(&object);
    for (size_t next = 0; next < nodes_.size(); ++next) // NOLINT(modernize-loop-convert): it grows
      visit(*nodes_[next]);
    if (!nodes_.empty())
      emit();
  }

private:
  void visit(GlobalObject &user) {
    SmallPtrSet<const Constant *, 32> seen;
    if (auto *function = dyn_cast<Function>(&user)) {
      for (Instruction &instruction : instructions(*function))
        for (Value *operand : instruction.operands())
          add_uses(user, operand, seen);
    } else if (auto &variable = cast<GlobalVariable>(user); variable.hasInitializer()) {
      add_uses(user, variable.getInitializer(), seen);
    }
  }

  void add_uses(GlobalObject &user, Value *value, SmallPtrSetImpl<const Constant *> &seen) {
    auto *constant = dyn_cast<Constant>(value);
    if (!constant || isa<ConstantData, BlockAddress>(constant) || !seen.insert(constant).second)
      return;
    if (auto *used = dyn_cast<GlobalObject>(constant)) {
      if (is_of_interest(*used)) {
        nodes_.insert(used);
        uses_.emplace_back(&user, used);
      }
      return;
    }
    for (Value *part : constant->operands())
      add_uses(user, part, seen);
  }

  Constant *describe(GlobalObject &object) {
    Constant *slot = slots_.lookup(&object);
    unsigned flags = slot ? DAVIT_SYMBOL_IMPORT : 0;
    flags |= object.isDeclaration() ? 0 : DAVIT_SYMBOL_DEFINED;
    flags |= isa<Function>(object) ? DAVIT_SYMBOL_FUNCTION : 0;
    Constant *name = ConstantPointerNull::get(builder_.getPtrTy());
    uint64_t bytes = 0;
    if (is_mutable(object)) {
      Type *type = object.getValueType();
      name = make_string(module_, source_name(symbol_name(object)));
      bytes = type->isSized() ? module_.getDataLayout().getTypeAllocSize(type).getFixedValue() : 0;
      flags |= holds_pointers(type) ? DAVIT_SYMBOL_HOLDS_POINTERS : 0;
      flags |= type->isPointerTy() ? DAVIT_SYMBOL_POINTER : 0;
      flags |= object.getMetadata(captured_metadata) ? DAVIT_SYMBOL_CAPTURED : 0;
    }
    return ConstantStruct::getAnon(
        {slot ? slot : &object, name, builder_.getInt64(bytes), builder_.getInt64(flags)});
  }

  void emit() {
    auto nodes = nodes_.takeVector();
    const auto unlisted = std::partition(nodes.begin(), nodes.end(), [](GlobalObject *node) {
      return is_visible(*node) || is_mutable(*node);
    });
    DenseMap<const GlobalObject *, uint32_t> indices;
    for (const auto &[index, node] : enumerate(nodes))
      indices[node] = index;
    SmallVector<uint32_t> uses;
    for (const auto &[user, used] : uses_)
      uses.append({indices[user], indices[used]});
    const auto symbols = map_to_vector(make_range(nodes.begin(), unlisted),
                                       [&](GlobalObject *node) { return describe(*node); });

    // The symbols are writable for the same reason as the exports.
    LLVMContext &context = module_.getContext();
    Constant *fields = ConstantStruct::getAnon(
        {make_variable(module_, make_array(context, symbols), false, "davit.symbols"),
         make_variable(module_, ConstantDataArray::get(context, uses), true, "davit.uses"),
         builder_.getInt32(symbols.size()), builder_.getInt32(uses_.size())});
    GlobalVariable *graph = make_variable(module_, fields, false, "davit.graph");
    graph->setSection(graph_section);
    appendToUsed(module_, graph);
  }

  Module &module_;
  const ImportSlots &slots_;
  IRBuilder<> builder_;
  SetVector<GlobalObject *> nodes_;
  std::vector<std::pair<GlobalObject *, GlobalObject *>> uses_;
};

} // namespace

void mark_captured_variables(Module &module) {
  for (GlobalVariable &variable : module.globals())
    if (variable.isDeclaration() && only_regions_use(variable))
      variable.setMetadata(captured_metadata, MDNode::get(module.getContext(), {}));
}

void describe_uses(Module &module, const ImportSlots &slots) { GraphBuilder(module, slots).run(); }

Constant *graph_bounds(Module &module) {
  const auto bound = [&](StringRef prefix) {
    auto *symbol =
        new GlobalVariable(module, Type::getInt8Ty(module.getContext()), false,
                           GlobalValue::ExternalWeakLinkage, nullptr, prefix + graph_section);
    symbol->setVisibility(GlobalValue::HiddenVisibility);
    return symbol;
  };
  return ConstantStruct::getAnon({bound("__start_"), bound("__stop_")});
}

} // namespace davit::passes
