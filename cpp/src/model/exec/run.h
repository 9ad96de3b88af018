#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "model/exec/executable.h"

namespace lanewise::model {

/// The keys of a model's random operators.
class RandomKeys {
 public:
  explicit RandomKeys(std::optional<uint64_t> seed) : seed_(seed) {}

  /// As Emitter::random_key describes them.
  std::array<uint64_t, 2> next();

 private:
  std::optional<uint64_t> seed_;
  std::atomic<uint64_t> draws_{0};
};

/// Is told what a run does, for `explain` and `profile`.
class RunObserver {
 public:
  virtual ~RunObserver() = default;

  virtual void ran_pass(const Body& body, const std::shared_ptr<const Segment>& segment,
                        size_t pass, double seconds) = 0;
  /// Of a custom node that no plan could hold.
  virtual void ran_node(const ModelNode& node, double seconds) = 0;
};

/// One run of a model. Throws Error on failure.
class ModelRun {
 public:
  struct Host {
    IRuntimeContext* context;
    RandomKeys& random_keys;
    /// Called before each iteration of a loop, and may throw. May be empty.
    const std::function<void()>& poll;
    RunObserver* observer;
  };

  ModelRun(const Executable& executable, const Host& host) : executable_(executable), host_(host) {}

  /// Gives dense tensors that own their memory.
  std::vector<Tensor> run(const std::vector<const ITensor*>& inputs);

 private:
  std::vector<Slot> run_body(const Body& body, std::vector<Slot> inputs);
  void run_plan(const Body& body, const std::shared_ptr<const Segment>& segment);
  void run_node(const ModelNode& node);
  std::vector<Slot> run_if(const ModelNode& node);
  std::vector<Slot> run_loop(const ModelNode& node);
  std::vector<Slot> run_call(const ModelNode& node);
  std::vector<Slot> run_custom(const ModelNode& node);
  Slot slot_of(ValueId value) const;
  void drop_dead_values(const Body& body, size_t position);

  const Executable& executable_;
  Host host_;
  Frame frame_;
};

}  // namespace lanewise::model
