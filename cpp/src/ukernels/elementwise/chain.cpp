// Each link is a function that ends by calling the next, with the accumulator as its arguments.
// Those stay in registers, and each link's own jump is easier to predict than a shared one.

#include "ukernels/elementwise/chain.h"

#include "core/platform/thread_scratch.h"
#include "simd/fold.h"
#include "simd/row.h"

namespace lanewise::ukernels::LANEWISE_TARGET {

#ifdef LANEWISE_TARGET_SCALAR

constexpr ChainTable chains = {};

#else

namespace {

using namespace simd;

// As many as the calling conventions pass in registers.
constexpr int kMostVectors = 8;
static_assert(kMostVectors * kVectorBytes <= kSpillBytes);

// A step is so many instructions that the processor cannot look ahead to the next one's loads.
constexpr int64_t kPrefetchDistance = 2048;
constexpr size_t kMostPrefetched = 8;

/// The form of a binary op that takes an array.
constexpr LinkOp array_form(LinkOp op) {
  for (const auto& forms : kLinkForms) {
    if (forms.splat == op) return forms.array;
  }
  return op;
}

constexpr bool takes_splat(LinkOp op) {
  return array_form(op) != op || op == LinkOp::kAtLeast || op == LinkOp::kAtMost ||
         op == LinkOp::kMultiplyByParts;
}

constexpr bool is_last(LinkOp op) { return op == LinkOp::kStoreLast || op == LinkOp::kSumLast; }

template <LinkOp Op, class V>
LANEWISE_INLINE V combine(V a, V b) {
  if constexpr (Op == LinkOp::kLoad) return b;
  if constexpr (Op == LinkOp::kAdd) return a + b;
  if constexpr (Op == LinkOp::kSubtract) return a - b;
  if constexpr (Op == LinkOp::kSubtractFrom) return b - a;
  if constexpr (Op == LinkOp::kMultiply) return a * b;
  if constexpr (Op == LinkOp::kDivide) return a / b;
  if constexpr (Op == LinkOp::kDivideInto) return b / a;
  if constexpr (Op == LinkOp::kMinimum) return minimum(a, b);
  if constexpr (Op == LinkOp::kMaximum) return maximum(a, b);
  if constexpr (Op == LinkOp::kAtLeast) return at_least(a, b);
  if constexpr (Op == LinkOp::kAtMost) return at_most(a, b);
}

template <LinkOp Op, class V>
LANEWISE_INLINE V transform(V a) {
  if constexpr (Op == LinkOp::kNegative) return -a;
  if constexpr (Op == LinkOp::kAbs) return abs(a);
  if constexpr (Op == LinkOp::kSquare) return a * a;
  if constexpr (Op == LinkOp::kSqrt) return sqrt(a);
  if constexpr (Op == LinkOp::kFloor) return round<Rounding::Down>(a);
  if constexpr (Op == LinkOp::kCeil) return round<Rounding::Up>(a);
  if constexpr (Op == LinkOp::kTrunc) return round<Rounding::TowardZero>(a);
  if constexpr (Op == LinkOp::kRint) return round<Rounding::NearestEven>(a);
}

/// Left to itself, the compiler loads downward, which upsets the hardware's prefetching.
template <class V>
LANEWISE_INLINE V in_turn(V v) {
#ifdef __x86_64__
  __asm__ volatile("" : "+v"(v.raw));
#endif
  return v;
}

/// Any bits, at no cost.
template <class V>
LANEWISE_INLINE V unspecified() {
  V v;
#ifdef __x86_64__
  __asm__ volatile("" : "=v"(v.raw));
#else
  v = 0;
#endif
  return v;
}

struct Plus {
  static LANEWISE_INLINE Vec<float> combine(Vec<float> a, Vec<float> b) { return a + b; }
};

template <LinkOp Op>
using IntegerOf = std::conditional_t<
    Op == LinkOp::kLoadU8, uint8_t,
    std::conditional_t<Op == LinkOp::kLoadS8, int8_t,
                       std::conditional_t<Op == LinkOp::kLoadU16, uint16_t, int16_t>>>;

// Partial loads are long, and the links of a tail can share one copy.
__attribute__((noinline)) Vec<uint8_t> load_tail(const std::byte* from, int64_t bytes) {
  return load_partial<uint8_t>(from, bytes);
}

/// A link, with its place worked out for one row.
struct Cursor {
  void (*function)();  ///< For a full accumulator.
  std::byte* row;
  int64_t col_stride;
  LinkOp op;
  bool streams;
};

template <class T, class Parts>
struct Links;

/// The links for an accumulator of some vectors. One of a single vector has only `lanes` lanes in
/// use; the others ignore it.
template <class T, size_t... Part>
struct Links<T, std::index_sequence<Part...>> {
  using V = Vec<T>;
  template <size_t>
  using Held = V;
  using Function = void (*)(const Cursor*, int64_t, int64_t, Held<Part>...);
  static constexpr bool kIsFull = sizeof...(Part) == kMostVectors;
  static constexpr bool kIsTail = sizeof...(Part) == 1;

  /// As many elements as V has lanes, in the low lanes.
  template <class Element>
  static LANEWISE_INLINE Vec<Element> read(const std::byte* from, size_t part, int64_t lanes) {
    constexpr int kBytes = V::kLanes * sizeof(Element);
    if constexpr (kIsTail) return as<Element>(load_tail(from, lanes * sizeof(Element)));
    return load_low<Element, kBytes>(from + (part * kBytes));
  }

  /// Pairwise, of the lanes in use.
  static LANEWISE_INLINE float sum_of(int64_t lanes, Held<Part>... a) {
    V parts[] = {a...};
    if constexpr (kIsTail) parts[0] = read<T>(reinterpret_cast<const std::byte*>(parts), 0, lanes);
    const auto part = [&parts](int index) LANEWISE_INLINE_LAMBDA { return parts[index]; };
    return combine_lanes<Plus>(combine_pairwise<Plus, sizeof...(Part)>(part)).raw[0];
  }

  /// Returns the link that comes next.
  template <LinkOp Op>
  static LANEWISE_INLINE const Cursor* apply(const Cursor* link, int64_t col, int64_t lanes,
                                             Held<Part>&... a) {
    constexpr LinkOp kForm = array_form(Op);
    [[maybe_unused]] std::byte* at = link->row + (takes_splat(Op) ? 0 : col * link->col_stride);
    [[maybe_unused]] const auto b = [&](size_t part) LANEWISE_INLINE_LAMBDA {
      return takes_splat(Op) ? V(load_scalar<T>(at)) : read<T>(at, part, lanes);
    };
    if constexpr (kForm == LinkOp::kReplaceIf || kForm == LinkOp::kReplaceUnless) {
      using Flag = Signed<sizeof(T)>;
      const std::byte* flags = (++link)->row + col;
      const auto is_false = [&](size_t part) LANEWISE_INLINE_LAMBDA {
        return widen<Flag>(read<uint8_t>(flags, part, lanes)) == Vec<Flag>(0);
      };
      if constexpr (kForm == LinkOp::kReplaceIf)
        ((a = in_turn(select(is_false(Part), a, b(Part)))), ...);
      if constexpr (kForm == LinkOp::kReplaceUnless)
        ((a = in_turn(select(is_false(Part), b(Part), a))), ...);
    } else if constexpr (kForm == LinkOp::kAddProduct || kForm == LinkOp::kSubtractProduct) {
      constexpr LinkOp kJoin = kForm == LinkOp::kAddProduct ? LinkOp::kAdd : LinkOp::kSubtract;
      ++link;
      const std::byte* array = link->row + (col * link->col_stride);
      const V first = b(0);
      ((a = in_turn(combine<kJoin>(
            a, read<T>(array, Part, lanes) * (takes_splat(Op) || Part == 0 ? first : b(Part))))),
       ...);
    } else if constexpr (Op < LinkOp::kMultiplyByParts && takes_splat(Op)) {
      const V splat = b(0);
      ((a = combine<kForm>(a, splat)), ...);
    } else if constexpr (Op < LinkOp::kMultiplyByParts) {
      ((a = in_turn(combine<kForm>(a, b(Part)))), ...);
    } else if constexpr (Op == LinkOp::kMultiplyByParts) {
      ((a = mul_add(a, b(0), a * load_scalar<T>(at + sizeof(T)))), ...);
    } else if constexpr (Op < LinkOp::kNegative) {
      if constexpr (kIs<T, float>)
        ((a = in_turn(convert<T>(widen<int32_t>(read<IntegerOf<Op>>(at, Part, lanes))))), ...);
    } else if constexpr (Op < LinkOp::kStore) {
      ((a = transform<Op>(a)), ...);
    } else if constexpr (Op == LinkOp::kSumLast) {
      if constexpr (kIs<T, float>)
        store_scalar(link->row, load_scalar<double>(link->row) + sum_of(lanes, a...));
    } else if constexpr (Op < LinkOp::kNone && kIsTail) {
      (store_partial(at, a, lanes * sizeof(T)), ...);
    } else if constexpr (Op < LinkOp::kNone) {
      if (Op != LinkOp::kStore && kIsFull && link->streams && is_aligned(at, kCacheLineBytes)) {
        (store_streaming(at + (Part * kVectorBytes), a), ...);
      } else {
        (store(at + (Part * kVectorBytes), a), ...);
      }
    }
    return link + 1;
  }

  template <LinkOp Op, LinkOp Second>
  static void follow(const Cursor* link, int64_t col, int64_t lanes, Held<Part>... a) {
    if constexpr (Op == LinkOp::kLoad && takes_splat(Second)) {
      // One instruction for each vector, where the two links apart take two.
      const std::byte* array = link->row + (col * link->col_stride);
      const V splat = load_scalar<T>(link[1].row);
      ((a = in_turn(combine<array_form(Second)>(read<T>(array, Part, lanes), splat))), ...);
      link += 2;
    } else {
      link = apply<Op>(link, col, lanes, a...);
      if constexpr (Second != LinkOp::kNone) link = apply<Second>(link, col, lanes, a...);
    }
    if constexpr (!is_last(Op) && !is_last(Second) && Op != LinkOp::kNone)
      function_of(link)(link, col, lanes, a...);
  }

  template <size_t... Entry>
  static LANEWISE_INLINE Function function_at(size_t entry,
                                              std::index_sequence<Entry...> /*entries*/) {
    static constexpr Function kFunctions[] = {
        follow<kEntries.firsts[Entry], kEntries.seconds[Entry]>...};
    return kFunctions[entry];
  }

  static LANEWISE_INLINE Function function_at(size_t entry) {
    return function_at(entry,
                       std::make_index_sequence<(kIsFull ? kEntries.count : kLinkOpCount)>());
  }

  static LANEWISE_INLINE Function function_of(const Cursor* link) {
    return kIsFull ? reinterpret_cast<Function>(link->function)
                   : function_at(static_cast<size_t>(link->op));
  }

  /// Takes the elements from column `col` on through every link.
  static LANEWISE_INLINE void run(const Cursor* links, int64_t col, int64_t lanes) {
    function_of(links)(links, col, lanes, unspecified<Held<Part>>()...);
  }
};

template <class T, int Count>
using LinksOf = Links<T, std::make_index_sequence<Count>>;

/// The columns from `col` to `cols`, which are too few for a full accumulator.
template <class T>
LANEWISE_INLINE void run_briefly(const Cursor* links, int64_t col, int64_t cols) {
  constexpr int kLanes = Vec<T>::kLanes;
  for (; col + (2 * kLanes) <= cols; col += 2 * kLanes) LinksOf<T, 2>::run(links, col, 0);
  for (; col < cols; col += kLanes)
    LinksOf<T, 1>::run(links, col, cols - col < kLanes ? cols - col : kLanes);
}

/// The columns after which most of the links' vectors are aligned. NumPy's arrays seldom are, and a
/// vector that straddles two cache lines costs as much as two.
template <class T>
LANEWISE_INLINE int64_t commonest_lead(const Cursor* links, size_t count) {
  int votes[Vec<T>::kLanes] = {};
  int64_t lead = 0;
  for (const Cursor* link = links + count; link-- != links;) {
    if (link->col_stride != sizeof(T)) continue;
    const size_t own = -reinterpret_cast<uintptr_t>(link->row) % kVectorBytes / sizeof(T);
    votes[own] += link->op >= LinkOp::kStore && link->op <= LinkOp::kStoreLast ? 2 : 1;
    if (votes[own] > votes[lead]) lead = own;
  }
  return lead;
}

template <class T>
void run_with_cursors(const Link* links, size_t count, std::byte* const* bases, int64_t rows,
                      int64_t cols, bool streams, Cursor* cursors) {
  using Full = LinksOf<T, kMostVectors>;
  constexpr int kStep = kMostVectors * Vec<T>::kLanes;
  // The links that differ from row to row, which constants, spills and repeated rows do not.
  uint16_t moving[kMaxLinks];
  size_t moving_count = 0;
  const Cursor* far[kMostPrefetched];
  size_t far_count = 0;
  const Cursor* streamed = nullptr;
  for (size_t i = 0; i < count; ++i) {
    const Link& link = links[i];
    cursors[i] = {reinterpret_cast<void (*)()>(Full::function_at(link.entry)),
                  bases[link.place.base] + link.place.offset, link.place.col_stride, link.op,
                  streams && link.is_streaming};
    if (cursors[i].streams) streamed = &cursors[i];
    if (link.prefetches && far_count < kMostPrefetched) far[far_count++] = &cursors[i];
    if (rows > 1 && link.place.row_stride != 0) moving[moving_count++] = i;
  }
  const bool aligns = streamed != nullptr && cols >= 4 * kStep;
  // A sum's bits must not depend on addresses.
  const bool may_lead = cols >= 64 * kStep && links[count - 1].op != LinkOp::kSumLast;

  for (;;) {
    int64_t col = 0;
    if (aligns) {
      col = -reinterpret_cast<uintptr_t>(streamed->row) % kCacheLineBytes / sizeof(T);
    } else if (may_lead) {
      col = commonest_lead<T>(cursors, count);
    }
    run_briefly<T>(cursors, 0, col);
    for (; col + kStep <= cols; col += kStep) {
      for (size_t i = 0; i < far_count; ++i) {
        for (int line = 0; line < kMostVectors * kVectorBytes; line += kCacheLineBytes)
          prefetch(far[i]->row, (col * far[i]->col_stride) + kPrefetchDistance + line);
      }
      Full::run(cursors, col, 0);
    }
    run_briefly<T>(cursors, col, cols);
    if (--rows == 0) break;
    for (size_t i = 0; i < moving_count; ++i)
      cursors[moving[i]].row += links[moving[i]].place.row_stride;
  }
#if LANEWISE_VECTOR_BYTES > 16
  // GCC leaves this out after a call that takes vectors, and the caller's SSE code would stall.
  _mm256_zeroupper();
#endif
}

template <class T>
void run_chain(const Link* links, size_t count, std::byte* const* bases, int64_t rows, int64_t cols,
               bool streams) {
  // A short chain on a small array would notice the cost of scratch memory.
  constexpr size_t kFewLinks = 32;
  if (count <= kFewLinks) {
    Cursor cursors[kFewLinks];
    return run_with_cursors<T>(links, count, bases, rows, cols, streams, cursors);
  }
  const ThreadScratch scratch(count * sizeof(Cursor));
  run_with_cursors<T>(links, count, bases, rows, cols, streams, scratch.as<Cursor>());
}

}  // namespace

constexpr ChainTable chains = {run_chain<float>, run_chain<double>};

#endif

}  // namespace lanewise::ukernels::LANEWISE_TARGET
