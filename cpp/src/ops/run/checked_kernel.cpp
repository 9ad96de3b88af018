#include "ops/run/checked_kernel.h"

#include <algorithm>
#include <deque>

#include "core/errors.h"
#include "core/status_of.h"
#include "kernels/common/checks.h"
#include "registry/call.h"
#include "registry/dense.h"
#include "registry/desc_checks.h"

namespace lanewise {
namespace {

class CheckedKernel final : public Kernel {
 public:
  CheckedKernel(Node node, IRuntimeContext* context)
      : node_(std::move(node)), inner_(node_.make_kernel(context)) {
    set_primitive(node_.primitive());
    set_context(context);
  }

  bool accepts_any_layout() const override { return true; }

  Status Prepare() override {
    return status_of([this] { prepare(); });
  }
  Status ReSize() override {
    return status_of([this] { resize(); });
  }
  Status Execute() override {
    return status_of([this] { execute(); });
  }

 private:
  /// One of the host's tensors, as the inner kernel last saw it.
  struct Port {
    TensorInfo layout;
    bool is_staged = false;
    Tensor dense;  ///< What stands in for it, if it is staged.
  };

  const std::string& name() const { return node_.op().name; }

  /// A host may size a kernel before it allocates the tensors.
  static bool has_memory(const ITensor* tensor) { return static_cast<bool>(tensor->buffer()); }

  void require_info(const ITensor* tensor, Position position) const {
    if (tensor != nullptr && tensor->info() != nullptr && tensor->info()->is_initialized()) return;
    check_allocated(name(), position, tensor).throw_if_error();
  }

  /// Returns the tensor for the inner kernel, and notes any change of layout.
  const ITensor* bind(Port& port, const ITensor* tensor, bool is_staged) {
    const ITensorInfo& info = *tensor->info();
    if (is_staged != port.is_staged || !have_same_layout(info, port.layout)) {
      is_sized_ = false;
      port.dense = is_staged ? dense_like(info) : Tensor();
      if (is_staged) clear_dense(port.dense);
      port.layout = info;
      port.is_staged = is_staged;
    }
    return is_staged ? &port.dense : tensor;
  }

  void bind_inputs() {
    inner_->set_context(context());
    is_sized_ = is_sized_ && inputs().size() == sources_.size();
    input_ports_.resize(inputs().size());
    sources_.resize(inputs().size());
    for (size_t i = 0; i < inputs().size(); ++i) {
      const ITensor* input = inputs()[i];
      require_info(input, {"input", i});
      Port& port = input_ports_[i];
      sources_[i] = bind(port, input, !inner_->accepts_any_layout() && !is_dense(*input));
      if (port.is_staged && has_memory(input)) copy_tensor(*input, port.dense, scheduler());
    }
    if (inner_->inputs() != sources_) inner_->set_inputs(sources_);
  }

  void bind_outputs() {
    is_sized_ = is_sized_ && outputs().size() == targets_.size();
    output_ports_.resize(outputs().size());
    targets_.resize(outputs().size());
    const bool can_compare = std::all_of(sources_.begin(), sources_.end(), has_memory);
    for (size_t i = 0; i < outputs().size(); ++i) {
      ITensor* output = outputs()[i];
      require_info(output, {"output", i});
      const bool suits = can_compare && has_memory(output) ? is_dense_and_apart(*output, sources_)
                                                           : is_dense(*output);
      Port& port = output_ports_[i];
      bind(port, output, !inner_->accepts_any_layout() && !suits);
      targets_[i] = port.is_staged ? &port.dense : output;
    }
    if (inner_->outputs() != targets_) inner_->set_outputs(targets_);
  }

  std::vector<TensorDesc> input_descs() const {
    std::vector<TensorDesc> descs;
    descs.reserve(sources_.size());
    for (size_t i = 0; i < sources_.size(); ++i) {
      const ITensor& source = *sources_[i];
      descs.push_back(has_memory(inputs()[i]) ? TensorDesc::constant(source)
                                              : TensorDesc(*source.info()));
    }
    return descs;
  }

  /// Asks the rule on a clone, so that what it adds for one shape does not outlive that shape.
  Node infer() {
    is_sized_ = false;
    attrs_ = node_.primitive()->attrs();
    Node node = node_.clone();
    inferred_ = node.infer(input_descs());
    inner_->set_primitive(node.primitive());
    return node;
  }

  void prepare() {
    is_prepared_ = false;
    bind_inputs();
    infer();
    inner_->Prepare().throw_if_error();
    is_prepared_ = true;
  }

  void resize() {
    if (!is_prepared_) prepare();
    bind_inputs();
    bind_outputs();
    Node node = infer();
    const bool is_known = has_known_shapes(*inferred_);
    reads_values_ = !is_known || !node.op().const_input_indexes.empty() ||
                    !node.primitive()->get_const_input_indexes().empty();
    if (!is_known) {
      // Only Execute can tell the shapes, then.
      if (!std::all_of(inputs().begin(), inputs().end(), has_memory)) return;
      inferred_ = node.infer_at_run_time(input_descs(), *inner_);
    }
    check_output_infos();
    inner_->ReSize().throw_if_error();
    is_sized_ = true;
  }

  void check_output_infos() const {
    const std::vector<TensorDesc>& expected = inferred_->outputs;
    if (outputs().size() != expected.size()) {
      check_outputs(name(), outputs(), expected).throw_if_error();
    }
    for (size_t i = 0; i < expected.size(); ++i) {
      check_info_matches(name(), {"output", i}, *outputs()[i]->info(), expected[i])
          .throw_if_error();
    }
  }

  void execute() {
    for (size_t i = 0; i < inputs().size(); ++i) {
      check_allocated(name(), {"input", i}, inputs()[i]).throw_if_error();
    }
    bind_inputs();
    bind_outputs();
    if (!is_sized_ || reads_values_ || attrs_ != node_.primitive()->attrs()) resize();
    check_outputs(name(), outputs(), inferred_->outputs).throw_if_error();
    inner_->Execute().throw_if_error();
    for (size_t i = 0; i < outputs().size(); ++i) {
      if (output_ports_[i].is_staged) copy_tensor(*targets_[i], *outputs()[i], scheduler());
    }
  }

  Node node_;
  // The inner kernel points into these, so they outlive it and never move their items.
  std::deque<Port> input_ports_;
  std::deque<Port> output_ports_;
  std::unique_ptr<Kernel> inner_;
  std::vector<const ITensor*> sources_;
  std::vector<ITensor*> targets_;
  InferredPtr inferred_;
  AttrMap attrs_;  ///< Those that `inferred_` is for.
  bool reads_values_ = false;
  bool is_prepared_ = false;
  bool is_sized_ = false;
};

}  // namespace

std::unique_ptr<Kernel> make_checked_kernel(Node node, IRuntimeContext* context) {
  return std::make_unique<CheckedKernel>(std::move(node), context);
}

}  // namespace lanewise
