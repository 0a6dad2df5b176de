#include "backends/pmca/analysis/miss_curve.hpp"

#include <algorithm>
#include <utility>

namespace davit::pmca {
namespace {

constexpr unsigned usual_sizes[] = {4,  6,  8,  10, 12, 16,  20,  24,  32,
                                    40, 48, 64, 80, 96, 128, 160, 192, max_slices};
constexpr size_t batch = 1 << 12;
constexpr unsigned table_shift = 21 - soc::page_shift; // a last-level table's reach, in pages

} // namespace

MissCurve::MissCurve(const RabConfig &config)
    : tables_compete_(config.handler != Handler::host && config.vmm.shared_tables) {
  std::vector<unsigned> sizes(std::begin(usual_sizes), std::end(usual_sizes));
  if (std::ranges::count(sizes, config.slices) == 0)
    sizes.insert(std::ranges::upper_bound(sizes, config.slices), config.slices);
  const unsigned kept = config.handler == Handler::host ? 0 : config.first_shared_slice();
  for (const unsigned slices : sizes)
    if (slices > soc::page_format(config.format).levels)
      sizes_.push_back({slices, slices - kept, 0, {}});
}

void MissCurve::begin() {
  for (Size &size : sizes_) {
    size.misses = 0;
    size.tables.clear();
  }
  pending_.clear();
  stack_.clear();
  replay_at_ = batch;
  most_tables_ = 0;
  order_ = 0;
  first_tries_.clear();
}

void MissCurve::note_miss(unsigned pe, Cycles time) {
  first_tries_.resize(std::max<size_t>(first_tries_.size(), pe + 1), UINT64_MAX);
  first_tries_[pe] = std::min(first_tries_[pe], time.count);
}

void MissCurve::add(unsigned pe, Cycles time, VirtualAddress address, Cycles settled) {
  const uint64_t first_try =
      pe < first_tries_.size() ? std::exchange(first_tries_[pe], UINT64_MAX) : UINT64_MAX;
  pending_.push_back({time.count, first_try, address.value >> soc::page_shift, pe});
  if (pending_.size() >= replay_at_) {
    replay(settled.count);
    replay_at_ = 2 * pending_.size() + batch;
  }
}

void MissCurve::replay(uint64_t until) {
  const auto order = [](const Access &access) { return std::pair(access.time, access.pe); };
  if (!std::ranges::is_sorted(pending_, {}, order))
    std::ranges::sort(pending_, {}, order);
  const auto end = std::ranges::upper_bound(pending_, until, {}, &Access::time);
  for (const Access &access : std::span(pending_.begin(), end))
    replay(access);
  pending_.erase(pending_.begin(), end);
}

// Whether `distance` other pages, and the tables that were used with them, have pushed a page out.
bool MissCurve::misses(Size &size, size_t distance, const Use &use) const {
  auto &tables = size.tables;
  if (distance < size.shared) {
    const size_t room = size.shared - distance - 1;
    if (room >= tables.size() || tables[room].order <= use.order)
      return false;
  }
  if (tables_compete_) {
    const uint64_t number = use.page >> table_shift;
    auto table = std::ranges::find(tables, number, &Table::number);
    if (table == tables.end()) {
      tables.resize(std::min<size_t>(tables.size() + 1, size.shared));
      table = tables.end() - 1;
    }
    std::copy_backward(tables.begin(), table, table + 1);
    tables.front() = {number, order_};
  }
  return true;
}

void MissCurve::replay(const Access &access) {
  ++order_;
  auto place = std::ranges::find(stack_, access.page, &Use::page);
  const size_t distance = place == stack_.end() ? SIZE_MAX : place - stack_.begin();
  if (place == stack_.end()) {
    stack_.resize(std::min<size_t>(stack_.size() + 1, max_slices));
    place = stack_.end() - 1;
    *place = {.page = access.page};
  }
  Use use = *place;
  std::copy_backward(stack_.begin(), place, place + 1);

  const uint64_t joined = access.first_try < use.mapped_at ? use.missed_in : 0;
  uint64_t missed = 0;
  for (size_t index = 0; index < sizes_.size(); ++index) {
    Size &size = sizes_[index];
    if (joined >> index == 0 && distance < size.shared && size.shared - distance > most_tables_)
      break; // it hits in this size, and in all larger ones
    if (misses(size, distance, use))
      missed |= uint64_t{1} << index;
    most_tables_ = std::max(most_tables_, size.tables.size());
    size.misses += (missed | joined) >> index & 1;
  }
  if (missed > joined) {
    use.mapped_at = access.time;
    use.missed_in = missed;
  }
  use.order = order_;
  stack_.front() = use;
}

void MissCurve::end(std::vector<davit_curve_point> &curve) {
  replay(UINT64_MAX);
  for (const Size &size : sizes_)
    curve.push_back({size.slices, size.misses});
}

} // namespace davit::pmca
