// Agreement with Arm Compute Library, by the rules of tests/data/acl/README.md.

#include <cmath>
#include <map>
#include <memory>
#include <set>

#include "support/acl_vectors.h"
#include "support/emulator.h"
#include "support/reference.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

bool is_output(std::string_view role) { return role.find("output") != std::string_view::npos; }

/// An entry's tensors: our own, and the library's outputs.
class Call {
 public:
  explicit Call(const AclCase& entry) : entry_(entry) {
    for (const AclTensor& tensor : entry.tensors) {
      TensorInfo info(tensor.shape, tensor.type);
      if (is_data_type_quantized(tensor.type)) {
        info.set_quantization_info(
            QuantizationInfo(tensor.quantization.scale, tensor.quantization.zero_point));
      }
      Array& ours = ours_.try_emplace(tensor.role, info).first->second;
      Array& theirs = theirs_.try_emplace(tensor.role, info).first->second;
      if (tensor.data.empty()) continue;
      (is_output(tensor.role) ? theirs : ours).assign({tensor.data.begin(), tensor.data.end()});
    }
  }

  /// Null for a role that the entry lacks.
  Array* ours(std::string_view role) { return ours_.count(role) != 0 ? &ours_.at(role) : nullptr; }
  const Array& theirs(std::string_view role) const { return theirs_.at(role); }

  Status validate() {
    if (entry_.op == "reshape") return NEReshapeLayer::validate(info("input"), info("output"));
    if (entry_.op == "select") {
      return NESelect::validate(info("condition"), info("x"), info("y"), info("output"));
    }
    return NEAddMulAdd::validate(info("input1"), info("input2"), info("bn_mul"), info("bn_add"),
                                 info("add_output"), info("final_output"), entry_.policy,
                                 entry_.activation);
  }

  void run() {
    if (entry_.op == "reshape") return run<NEReshapeLayer>(ours("input"), ours("output"));
    if (entry_.op == "select") {
      return run<NESelect>(ours("condition"), ours("x"), ours("y"), ours("output"));
    }
    run<NEAddMulAdd>(ours("input1"), ours("input2"), ours("bn_mul"), ours("bn_add"),
                     ours("add_output"), ours("final_output"), entry_.policy, entry_.activation);
  }

  AddMulAddValues add_mul_add_steps() {
    return reference_add_mul_add(*ours("input1"), *ours("input2"), *ours("bn_mul"), *ours("bn_add"),
                                 entry_.activation, -1);
  }

  /// Where the library gives no answer or a wrong one, our own rules decide.
  void check_against_reference() {
    if (entry_.op == "select") {
      const Array& x = *ours("x");
      CHECK(ours("output")->elements() == reference_select(*ours("condition"), x, *ours("y"),
                                                           x.info()->tensor_shape(),
                                                           SelectShapes::Strict));
      return;
    }
    const Array& out = *ours("final_output");
    Array wanted(*out.info());
    wanted.assign(encode(*out.info(), add_mul_add_steps().result));
    const Values found = values_of(out);
    const Values expected = values_of(wanted);
    for (size_t i = 0; i < found.size(); ++i) {
      REQUIRE((std::isnan(expected[i]) ? std::isnan(found[i]) : found[i] == expected[i]));
    }
  }

 private:
  const ITensorInfo* info(std::string_view role) {
    return ours(role) != nullptr ? ours(role)->info() : nullptr;
  }

  template <class Function, class... Arguments>
  static void run(Arguments... arguments) {
    Function function;
    function.configure(arguments...);
    function.run();
  }

  const AclCase& entry_;
  std::map<std::string_view, Array> ours_, theirs_;
};

void check_codes(Call& call, std::string_view role, int tolerance) {
  if (call.ours(role) == nullptr) return;
  const int flip = call.ours(role)->info()->data_type() == DataType::QASYMM8_SIGNED ? 0x80 : 0;
  const Bytes ours = call.ours(role)->elements();
  const Bytes theirs = call.theirs(role).elements();
  int distance = 0;
  for (size_t i = 0; i < ours.size(); ++i) {
    distance = std::max(distance, std::abs((ours[i] ^ flip) - (theirs[i] ^ flip)));
  }
  CHECK(distance <= tolerance);
}

void check_floats(Call& call, bool has_specials) {
  const bool is_half = call.ours("input1")->info()->data_type() == DataType::F16;
  const double epsilon = is_half ? 0x1p-10 : 0x1p-23;
  const double largest = is_half ? 65504 : std::numeric_limits<float>::max();
  const AddMulAddValues steps = call.add_mul_add_steps();
  const Values add = values_of(*call.ours("bn_add"));
  const Values ours = values_of(*call.ours("final_output"));
  const Values theirs = values_of(call.theirs("final_output"));
  const bool has_sum = call.ours("add_output") != nullptr;
  const Values our_sums = has_sum ? values_of(*call.ours("add_output")) : Values();
  const Values their_sums = has_sum ? values_of(call.theirs("add_output")) : Values();

  size_t compared = 0;
  for (size_t i = 0; i < ours.size(); ++i) {
    CAPTURE(i);
    const double shift = add[i % add.size()];
    const bool is_finite = std::abs(steps.sum[i]) <= largest &&
                           std::abs(steps.product[i]) <= largest &&
                           std::abs(steps.product[i] + shift) <= largest;
    if (has_specials && !is_finite) continue;
    ++compared;
    if (has_sum && our_sums[i] != their_sums[i]) {
      const bool is_tie = our_sums[i] + their_sums[i] == 2 * steps.sum[i];
      REQUIRE((is_tie && is_half && float16_ties_go_away));
    }
    REQUIRE(std::abs(ours[i] - theirs[i]) <=
            2 * epsilon * (std::abs(steps.product[i]) + std::abs(shift)));
  }
  CHECK(compared > ours.size() / 10);
}

void check_case(const AclCase& entry) {
  Call call(entry);
  if (entry.op == "select" && entry.tag == "acl_quirk") {
    // We keep the leading axis of length 1, and agree once the caller drops it.
    check_failure(call.validate(), ErrorCode::INVALID_VALUE, "cond");
    for (const char* role : {"x", "y", "output"}) {
      ITensorInfo& info = *call.ours(role)->info();
      info.init({info.tensor_shape()[1], info.tensor_shape()[2]}, info.data_type());
    }
  }
  call.run();
  if (entry.op != "add_mul_add") {
    CHECK(call.ours("output")->elements() == call.theirs("output").elements());
    return;
  }
  call.check_against_reference();
  if (entry.tag == "acl_quirk") {
    CHECK(call.ours("final_output")->elements() != call.theirs("final_output").elements());
  } else if (is_data_type_quantized(entry.tensors[0].type)) {
    for (const char* role : {"add_output", "final_output"}) {
      check_codes(call, role, entry.tag == "ties" ? 1 : 0);
    }
  } else {
    check_floats(call, entry.tag == "specials");
  }
}

/// What `validate` accepts gives the right values; what it refuses, `configure` throws.
void check_verdict(const AclCase& entry, bool should_accept) {
  INFO(std::string(entry.name));
  Call call(entry);
  const Status status = call.validate();
  REQUIRE_MESSAGE(static_cast<bool>(status) == should_accept, status.error_description());
  if (!should_accept) {
    check_failure(thrown_by([&] { call.run(); }), status.error_code(), status.error_description());
    return;
  }
  uint8_t next = 0;
  for (const AclTensor& tensor : entry.tensors) {
    Array& array = *call.ours(tensor.role);
    if (is_output(tensor.role)) continue;
    // Some of these bytes are 0, and as floats they have both signs and modest sizes.
    for (size_t i = 0; i < array.info()->total_size(); ++i) {
      array.buffer()[i] = "\x3E\xBF\x00\x40\xC0\x3D\x00"[next++ % 7];
    }
  }
  on_each_isa([&] {
    call.run();
    call.check_against_reference();
  });
}

TEST_CASE("results agree with Arm Compute Library") {
  const std::vector<AclCase> cases = acl_cases();
  CHECK(cases.size() == 71);
  for (const AclCase& entry : cases) {
    INFO(std::string(entry.name));
    on_each_isa([&] { check_case(entry); });
  }
}

TEST_CASE("what Arm Compute Library refuses is refused, except where we do more") {
  const std::set<std::string_view> extensions = {"ama_other_activation", "ama_f16_with_f32_coeff",
                                                 "ama_quantized_with_f32_coeff",
                                                 "select_batch_of_one"};
  const std::vector<AclCase> cases = acl_refusals();
  CHECK(cases.size() == 22);
  for (const AclCase& entry : cases) check_verdict(entry, extensions.count(entry.name) != 0);
}

TEST_CASE("what Arm Compute Library lets through either runs or is refused") {
  const std::set<std::string_view> mistakes = {"ama_inverted_bounds", "ama_zero_output_scale",
                                               "ama_coeff_leading_one", "select_leading_one"};
  const std::vector<AclCase> cases = acl_surprising_acceptances();
  CHECK(cases.size() == 12);
  for (const AclCase& entry : cases) check_verdict(entry, mistakes.count(entry.name) == 0);
}

}  // namespace
}  // namespace lanewise::test
