#include "compiler-plugin/passes/tryx_lowering.hpp"

#include "compiler-plugin/passes/expose_accesses.hpp"
#include "compiler-plugin/passes/guard_analysis.hpp"
#include "compiler-plugin/passes/source.hpp"

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Transforms/Scalar/LoopPassManager.h>
#include <llvm/Transforms/Scalar/LoopStrengthReduce.h>
#include <llvm/Transforms/Scalar/LoopTermFold.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

namespace davit::passes {
namespace {

constexpr uint32_t tryx_error = 1;
// What the fault register takes, for an access that the miss handler refused.
constexpr unsigned cannot_read = 5;
constexpr unsigned cannot_write = 6;

constexpr StringLiteral sleeper_clobbers = "~{x5},~{x28},~{x29},~{x30},~{x31},~{memory}";

bool wants_guards(const Options &options) { return options.guards && !options.local; }

unsigned word_bytes(const Module &module) { return module.getDataLayout().getPointerSize(); }

Align alignment_of(const Instruction &access) {
  if (const auto *update = dyn_cast<AtomicRMWInst>(&access))
    return update->getAlign();
  if (const auto *exchange = dyn_cast<AtomicCmpXchgInst>(&access))
    return exchange->getAlign();
  return getLoadStoreAlignment(&access);
}

/// TRYX tells of the last access only, so a guard can cover only what is one instruction.
bool fits_one_instruction(const Access &access) {
  const Instruction &instruction = *access.instruction;
  if (isa<LoadInst, StoreInst>(instruction)) {
    const Type *type = getLoadStoreType(&instruction);
    if (type->isAggregateType() || type->isVectorTy())
      return false;
  }
  return isPowerOf2_64(access.bytes) && access.bytes <= word_bytes(*instruction.getModule()) &&
         access.bytes <= alignment_of(instruction).value();
}

bool has_atomic_instructions(const Function &function) {
  return any_of(split(function.getFnAttribute("target-features").getValueAsString(), ','),
                [](StringRef feature) { return feature == "+a"; });
}

bool is_one_atomic_instruction(const AtomicRMWInst &update, uint64_t bytes) {
  using Op = AtomicRMWInst;
  return bytes >= 4 && is_contained({Op::Xchg, Op::Add, Op::Sub, Op::And, Op::Or, Op::Xor, Op::Max,
                                     Op::Min, Op::UMax, Op::UMin},
                                    update.getOperation());
}

/// Turns a load or store into a copy from or to the stack, which is then made in aligned pieces.
void stage_on_stack(const Access &access) {
  Instruction *instruction = access.instruction;
  IRBuilder<> builder(&instruction->getFunction()->getEntryBlock().front());
  const Align alignment = alignment_of(*instruction);
  AllocaInst *copy = builder.CreateAlloca(getLoadStoreType(instruction));
  copy->setAlignment(std::max(copy->getAlign(), alignment));
  builder.SetInsertPoint(access.write ? instruction->getNextNode() : instruction);
  Value *shared = access.pointer();
  builder.CreateMemCpy(access.write ? shared : copy, alignment, access.write ? copy : shared,
                       alignment, access.bytes);
  instruction->setOperand(access.pointer_operand, copy);
  setLoadStoreAlignment(instruction, copy->getAlign());
}

/// Turns an update for which there is no instruction into a loop around a compare-and-swap.
void expand_to_exchange(AtomicRMWInst &update, uint64_t bytes) {
  IRBuilder<> builder(&update);
  Type *bits = builder.getIntNTy(bytes * 8);
  Value *first = builder.CreateAlignedLoad(bits, update.getPointerOperand(), update.getAlign());
  BasicBlock *before = update.getParent();
  BasicBlock *again = SplitBlock(before, &update);
  BasicBlock *after = SplitBlock(again, &update);
  again->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(again);
  PHINode *seen = builder.CreatePHI(bits, 2);
  Value *old = builder.CreateBitOrPointerCast(seen, update.getType());
  Value *wanted = buildAtomicRMWValue(update.getOperation(), builder, old, update.getValOperand());
  Value *result = builder.CreateAtomicCmpXchg(
      update.getPointerOperand(), seen, builder.CreateBitOrPointerCast(wanted, bits),
      update.getAlign(), update.getOrdering(), AtomicOrdering::Monotonic);
  seen->addIncoming(first, before);
  seen->addIncoming(builder.CreateExtractValue(result, 0), again);
  builder.CreateCondBr(builder.CreateExtractValue(result, 1), after, again);
  update.replaceAllUsesWith(old);
  update.eraseFromParent();
}

/// Rewrites an access as ones that can be guarded. Returns why not, if that is impossible.
const char *simplify(const Access &access) {
  Instruction &instruction = *access.instruction;
  if (isa<LoadInst, StoreInst>(instruction) && getLoadStoreType(&instruction)->isScalableTy())
    return "a scalable vector access cannot be guarded; use scalar code";
  if (!instruction.isAtomic()) {
    if (!fits_one_instruction(access))
      stage_on_stack(access);
    return nullptr;
  }
  if (!fits_one_instruction(access))
    return "an atomic operation on more than one aligned word cannot be guarded; use a lock";
  if (!has_atomic_instructions(*instruction.getFunction()))
    return "an atomic operation cannot be guarded without the A extension; add it to -march";
  if (auto *update = dyn_cast<AtomicRMWInst>(&instruction);
      update && !is_one_atomic_instruction(*update, access.bytes))
    expand_to_exchange(*update, access.bytes);
  return nullptr;
}

/// Why a call touches memory in a way that no guard can cover, if it does.
const char *check(const CallBase &call) {
  const auto shared = [](const Value *argument) {
    return argument->getType()->isPointerTy() && !is_on_stack(argument);
  };
  if (call.isInlineAsm()) {
    for (unsigned i = 0; i < call.arg_size(); ++i)
      if (call.getParamElementType(i) && shared(call.getArgOperand(i)))
        return "a memory operand of inline assembly cannot be guarded; load or store it in C";
    return nullptr;
  }
  const Function *callee = call.getCalledFunction();
  if (!callee || !call.mayReadOrWriteMemory() || none_of(call.args(), shared))
    return nullptr;
  if (callee->getName().starts_with("__atomic_"))
    return "this atomic operation is a library call, which cannot be guarded; use an aligned word";
  if (callee->isTargetIntrinsic() || callee->getName().starts_with("llvm.vp."))
    return "the accesses of this intrinsic cannot be guarded; use scalar code";
  return nullptr;
}

class Guards {
public:
  Guards(Module &module, const Registers &registers)
      : module_(module), registers_(registers), builder_(module.getContext()),
        word_(builder_.getIntPtrTy(module.getDataLayout())) {}

  void add(const Access &access) {
    Instruction *instruction = access.instruction;
    instruction->dropUnknownNonDebugMetadata(); // a missed load's value is in no promised range
    if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(instruction)) {
      guard_exchange(*exchange, access);
      return;
    }
    if (instruction->getFunction()->hasOptNone() && !instruction->isAtomic()) {
      guard_in_assembly(access);
      return;
    }
    // The compiler keeps volatile accesses in order, and neither drops, merges nor splits them.
    if (auto *load = dyn_cast<LoadInst>(instruction))
      load->setVolatile(true);
    else if (auto *store = dyn_cast<StoreInst>(instruction))
      store->setVolatile(true);
    else
      cast<AtomicRMWInst>(instruction)->setVolatile(true);
    retry_on_miss(*instruction, access.pointer(), access.write);
  }

private:
  CallInst *call_assembly(Type *result, StringRef text, StringRef constraints,
                          ArrayRef<Value *> inputs) {
    const auto types = map_to_vector(inputs, [](Value *input) { return input->getType(); });
    return builder_.CreateCall(
        InlineAsm::get(FunctionType::get(result, types, false), text, constraints, true), inputs);
  }

  /// A register and an immediate. Assembly that took their sum would have it computed on each hit.
  std::pair<Value *, Value *> split_address(Value *address) const {
    int64_t offset = 0;
    Value *base = GetPointerBaseWithConstantOffset(address, offset, module_.getDataLayout());
    if (!isInt<12>(offset))
      return {address, ConstantInt::get(word_, 0)};
    return {base, ConstantInt::getSigned(word_, offset)};
  }

  /// Unoptimised code spills every value at the end of a block, so there a guard adds no blocks.
  void guard_in_assembly(const Access &access) {
    Instruction *instruction = access.instruction;
    builder_.SetInsertPoint(instruction);
    const auto [base, offset] = split_address(access.pointer());
    const int32_t low = SignExtend32<12>(registers_.tryx);
    const std::string text = formatv(
        "1:\n\t{0}{1} $0, $2($1)\n\tli t4, {2}\n\tlw t4, {3}(t4)\n\tandi t4, t4, {4}\n\t"
        "beqz t4, 2f\n\taddi t6, $1, $2\n\tcall t0, $3\n\tj 1b\n2:",
        access.write ? 's' : 'l', "bhwd" [Log2_64(access.bytes)], int64_t { registers_.tryx } - low,
        low, tryx_error);
    const std::string constraints =
        ((access.write ? "r,r,i,s," : "=&r,r,i,s,") + sleeper_clobbers).str();
    Type *type = getLoadStoreType(instruction);
    Type *bits = builder_.getIntNTy(module_.getDataLayout().getTypeSizeInBits(type));
    if (access.write) {
      Value *value = builder_.CreateBitOrPointerCast(instruction->getOperand(0), bits);
      call_assembly(builder_.getVoidTy(), text, constraints,
                    {type->isIntegerTy(1) ? builder_.CreateZExt(value, word_) : value, base, offset,
                     sleeper(true)});
    } else {
      Value *value = call_assembly(bits, text, constraints, {base, offset, sleeper(false)});
      instruction->replaceAllUsesWith(builder_.CreateBitOrPointerCast(value, type));
    }
    instruction->eraseFromParent();
  }

  /// Puts `attempt` in a loop that ends once it has not missed. Returns the loop's first block.
  BasicBlock *retry_on_miss(Instruction &attempt, Value *address, bool write) {
    LLVMContext &context = module_.getContext();
    BasicBlock *again = SplitBlock(attempt.getParent(), &attempt);
    BasicBlock *after = SplitBlock(again, attempt.getNextNode());
    BasicBlock *miss = BasicBlock::Create(context, "miss", again->getParent());
    again->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(again);
    builder_.SetCurrentDebugLocation(attempt.getDebugLoc());
    Value *tryx = builder_.CreateIntToPtr(ConstantInt::get(word_, registers_.tryx, false, true),
                                          builder_.getPtrTy());
    Value *status = builder_.CreateLoad(builder_.getInt32Ty(), tryx, true, "tryx");
    builder_.CreateCondBr(builder_.CreateIsNotNull(builder_.CreateAnd(status, tryx_error)), miss,
                          after, MDBuilder(context).createUnlikelyBranchWeights());

    // Linking through t0 keeps the calling convention, and so a frame, out of the hit path.
    builder_.SetInsertPoint(miss);
    const auto [base, offset] = split_address(address);
    call_assembly(builder_.getVoidTy(), "addi t6, $0, $1\n\tcall t0, $2",
                  ("r,i,s," + sleeper_clobbers).str(), {base, offset, sleeper(write)});
    builder_.CreateBr(again);
    return again;
  }

  /// Sleeps until the miss handler has answered, and faults if it refused. It takes the address in
  /// t6, returns through t0, and leaves the event mask as it was.
  Function *sleeper(bool write) {
    Function *&function = sleepers_[write];
    if (function)
      return function;
    IRBuilder<> builder(module_.getContext());
    auto *type = FunctionType::get(builder.getVoidTy(), false);
    function = Function::Create(type, GlobalValue::InternalLinkage,
                                write ? "davit.write_missed" : "davit.read_missed", module_);
    function->addFnAttr(Attribute::Naked);
    function->addFnAttr(Attribute::NoInline);
    function->setDoesNotThrow();
    const Function &caller = *builder_.GetInsertBlock()->getParent();
    if (caller.hasFnAttribute("target-features"))
      function->addFnAttr(caller.getFnAttribute("target-features"));
    const std::string text =
        formatv("li t4, {1}\n\tl{0} t3, 0(t4)\n\tli t5, {2}\n\ts{0} t5, 0(t4)\n\t"
                "li t5, {3}\n\tl{0} t5, 0(t5)\n\ts{0} t3, 0(t4)\n\t"
                "li t4, {4}\n\tand t5, t5, t4\n\tbnez t5, 1f\n\tjr t0\n"
                "1:\n\tli t4, {5}\n\ts{0} t6, 0(t4)\n\t"
                "li t4, {6}\n\tli t5, {7}\n\ts{0} t5, 0(t4)\n\tunimp",
                word_bytes(module_) == 8 ? "d" : "w", registers_.event_mask,
                registers_.mapped_event | registers_.refused_event, registers_.event_wait,
                registers_.refused_event, registers_.fault_detail, registers_.fault,
                write ? cannot_write : cannot_read);
    builder.SetInsertPoint(BasicBlock::Create(module_.getContext(), "", function));
    builder.CreateCall(InlineAsm::get(type, text, "~{memory}", true));
    builder.CreateUnreachable();
    return function;
  }

  /// One try at a compare-and-swap. The assembly returns what it read, and whether the store
  /// failed.
  struct Attempt {
    CallInst *assembly;
    Value *shift; ///< of the value within what was read
  };

  Attempt try_word(Value *address, Value *expected, Value *wanted, uint64_t bytes) {
    const std::string text =
        formatv("lr.{0}.aqrl $0, ($2)\n\tbne $0, $3, 1f\n\tsc.{0}.rl $1, $4, ($2)\n1:",
                bytes == 8 ? "d" : "w");
    return {call_assembly(StructType::get(word_, word_), text, "=&r,=&r,r,r,r,~{memory}",
                          {address, builder_.CreateSExt(expected, word_),
                           builder_.CreateSExt(wanted, word_)}),
            ConstantInt::get(word_, 0)};
  }

  Attempt try_part_of_word(Value *address, Value *expected, Value *wanted) {
    Value *within = builder_.CreateAnd(builder_.CreatePtrToInt(address, word_), 3);
    Value *shift = builder_.CreateShl(within, 3);
    const auto in_place = [&](Value *value) {
      return builder_.CreateShl(builder_.CreateZExt(value, word_), shift);
    };
    return {call_assembly(StructType::get(word_, word_),
                          "lr.w.aqrl $0, ($2)\n\tand $1, $0, $3\n\tbne $1, $4, 1f\n\t"
                          "xor $1, $0, $5\n\tsc.w.rl $1, $1, ($2)\n1:",
                          "=&r,=&r,r,r,r,r,~{memory}",
                          {builder_.CreatePtrAdd(address, builder_.CreateNeg(within)),
                           in_place(Constant::getAllOnesValue(expected->getType())),
                           in_place(expected), in_place(builder_.CreateXor(expected, wanted))}),
            shift};
  }

  /// The code generator's own loop would spin on a store-conditional that misses. This one makes a
  /// single attempt, with no other access inside it, and then asks TRYX.
  void guard_exchange(AtomicCmpXchgInst &exchange, const Access &access) {
    builder_.SetInsertPoint(&exchange);
    IntegerType *bits = builder_.getIntNTy(access.bytes * 8);
    Value *expected = builder_.CreateBitOrPointerCast(exchange.getCompareOperand(), bits);
    Value *wanted = builder_.CreateBitOrPointerCast(exchange.getNewValOperand(), bits);
    const auto [attempt, shift] = access.bytes < 4
                                      ? try_part_of_word(access.pointer(), expected, wanted)
                                      : try_word(access.pointer(), expected, wanted, access.bytes);
    BasicBlock *again = retry_on_miss(*attempt, access.pointer(), true);

    builder_.SetInsertPoint(&exchange);
    Value *read = builder_.CreateExtractValue(attempt, 0);
    Value *seen = builder_.CreateTrunc(builder_.CreateLShr(read, shift), bits);
    Value *equal = access.bytes < 4 ? builder_.CreateICmpEQ(seen, expected)
                                    : builder_.CreateICmpEQ(read, attempt->getArgOperand(1));
    Value *interrupted = builder_.CreateAnd(
        equal, builder_.CreateIsNotNull(builder_.CreateExtractValue(attempt, 1)));
    BasicBlock *hit = exchange.getParent();
    BasicBlock *after = SplitBlock(hit, &exchange);
    ReplaceInstWithInst(hit->getTerminator(), BranchInst::Create(again, after, interrupted));

    builder_.SetInsertPoint(&exchange);
    Value *old = builder_.CreateBitOrPointerCast(seen, exchange.getCompareOperand()->getType());
    Value *result = builder_.CreateInsertValue(PoisonValue::get(exchange.getType()), old, 0);
    exchange.replaceAllUsesWith(builder_.CreateInsertValue(result, equal, 1));
    exchange.eraseFromParent();
  }

  Module &module_;
  const Registers &registers_;
  IRBuilder<> builder_;
  IntegerType *word_;
  std::array<Function *, 2> sleepers_{};
};

/// The code generator does this for innermost loops only, and a loop with a guard in it is none.
void reduce_strength(Function &function, FunctionAnalysisManager &analyses) {
  analyses.invalidate(function, PreservedAnalyses::none());
  LoopPassManager passes;
  passes.addPass(LoopStrengthReducePass());
  passes.addPass(LoopTermFoldPass());
  createFunctionToLoopPassAdaptor(std::move(passes)).run(function, analyses);
  analyses.invalidate(function, PreservedAnalyses::none());
}

/// Returns whether every access of the function can now be guarded.
bool simplify_accesses(Function &function, FunctionAnalysisManager &analyses,
                       const Options &options) {
  bool valid = true;
  const auto refuse = [&](const Instruction &where, const char *why) {
    if (why)
      report_error(where, why);
    valid &= !why;
  };
  for (const Instruction &instruction : instructions(function))
    if (const auto *call = dyn_cast<CallBase>(&instruction))
      refuse(*call, check(*call));
  // Masked operations become plain accesses, and awkward accesses become copies, in that order.
  expose_accesses(function, LongCopies::loop);
  if (!function.hasOptNone())
    reduce_strength(function, analyses);
  for (const Access &access : analyse_accesses(function, options))
    if (access.guarded())
      refuse(*access.instruction, simplify(access));
  expose_accesses(function, LongCopies::loop);
  return valid;
}

} // namespace

bool is_accelerator(const Triple &triple) {
  return triple.isRISCV() && triple.isLittleEndian() && triple.getOS() == Triple::UnknownOS;
}

void prepare_for_hardware(Module &module, const Options &options) {
  if (!wants_guards(options))
    return;
  for (Function &function : module)
    if (!function.isDeclaration()) {
      function.addFnAttr(Attribute::NoImplicitFloat); // turns the vectorisers off
      function.addFnAttr(Attribute::NullPointerIsValid);
    }
}

void lower_for_hardware(Module &module, FunctionAnalysisManager &analyses, const Options &options) {
  if (!wants_guards(options))
    return;
  Guards guards(module, options.registers);
  for (Function &function : module) {
    if (function.isDeclaration() || function.hasFnAttribute(Attribute::Naked) ||
        !simplify_accesses(function, analyses, options))
      continue;
    forget_inferences(function);
    // Only with a profile does block placement move the unlikely side of a guard out of its loop.
    if (!function.hasProfileData())
      function.setEntryCount(1);
    const std::vector<Access> accesses = analyse_accesses(function, options);
    remark_on_accesses(function, accesses);
    for (const Access &access : accesses)
      if (access.guarded())
        guards.add(access);
  }
}

} // namespace davit::passes
