#include "graph/exec/tasks.h"

#include "core/tensor/loop_plan.h"
#include "graph/exec/borrowed.h"
#include "graph/lower/map_steps.h"
#include "kernels/copy/strided_copy.h"
#include "kernels/elementwise/program_loop.h"
#include "kernels/normalize/cpu_normalize_kernel.h"
#include "kernels/reduce/tile_reducer.h"
#include "kernels/take/cpu_take_kernel.h"
#include "lanewise/tensor.h"

namespace lanewise::graph {
namespace {

/// What a task is made from.
struct Setting {
  const Step& step;
  const TensorShape& tile;
  const std::vector<size_t>& streamed_bytes;

  TensorInfo info(size_t access) const { return step.accesses[access].info_for(tile); }
  /// An access along some of the axes alone.
  TensorInfo info_along(size_t access, AxisSet axes) const {
    Access part = step.accesses[access];
    TensorShape shape;
    part.strides = {};
    for (size_t axis = 0; axis < tile.size(); ++axis) {
      if (!contains(axes, axis)) continue;
      shape.push_back(tile[axis]);
      part.strides.push_back(step.accesses[access].strides[axis]);
    }
    return part.info_for(shape);
  }
};

std::string on_this_isa(const char* name) { return std::string(to_string(get_isa())) + " " + name; }

class MapTask final : public Task {
 public:
  MapTask(const MapWork& work, const Setting& setting)
      : loop_(*work.program, setting.tile,
              loop_operands(setting.step.accesses, setting.streamed_bytes, work.overwritten),
              count_of(setting.step.shape), work.result) {}

  void run(std::byte* const* origins, const std::byte* /*upcoming*/) const override {
    loop_.run(origins);
  }
  std::string describe() const override { return loop_.describe(); }

 private:
  ProgramLoop loop_;
};

class CopyTask final : public Task {
 public:
  explicit CopyTask(const Setting& setting)
      : copier_(get_isa(), setting.streamed_bytes[0]),
        shape_(setting.tile),
        to_(setting.step.accesses[0]),
        from_(setting.step.accesses[1]) {}

  void run(std::byte* const* origins, const std::byte* /*upcoming*/) const override {
    copier_.copy(shape_, {origins[1], from_.element_size(), from_.strides},
                 {origins[0], to_.element_size(), to_.strides});
  }
  std::string describe() const override { return name_; }

 private:
  StridedCopier copier_;
  TensorShape shape_;
  Access to_, from_;
  std::string name_ = on_this_isa("copy");
};

class ReduceTask final : public Task {
 public:
  ReduceTask(const ReduceWork& work, const Setting& setting)
      : x_(setting.info(1)),
        result_(
            setting.step.accesses[0].info_for(collapsed(setting.tile, setting.step.whole_axes))),
        config_(info_of(work), x_.data_type(), result_.data_type(), get_isa()),
        layout_(config_, x_, setting.step.whole_axes, result_, Window::of(result_.tensor_shape())),
        name_(on_this_isa(to_string(work.op)) +
              (layout_.is_along() ? " along rows" : " across rows")) {}

  void run(std::byte* const* origins, const std::byte* /*upcoming*/) const override {
    const Borrowed result(result_, origins[0]);
    const Borrowed x(x_, origins[1]);
    TileReducer reducer(config_, layout_);
    for (int64_t index = 0; index < layout_.tile_count(); ++index)
      reducer.reduce(layout_.tile(index, x, result));
  }
  std::string describe() const override { return name_; }

 private:
  static ReductionInfo info_of(const ReduceWork& work) {
    ReductionInfo info(work.op);
    info.ddof = work.ddof;
    return info;
  }

  TensorInfo x_, result_;
  ReductionConfig config_;
  ReductionLayout layout_;
  std::string name_;
};

class NormalizeTask final : public Task {
 public:
  NormalizeTask(const NormalizationInfo& info, const Setting& setting)
      : infos_{setting.info(0), setting.info(1)}, name_(on_this_isa(to_string(info.op))) {
    for (size_t access = 2; access < setting.step.accesses.size(); ++access) {
      infos_.push_back(setting.info_along(access, setting.step.whole_axes));
    }
    const auto optional = [this](size_t access) {
      return access < infos_.size() ? &infos_[access] : nullptr;
    };
    CpuNormalizeKernel kernel;
    kernel.configure(&infos_[1], optional(2), optional(3), infos_.data(), info);
    for (int phase = 0; phase < kernel.phase_count(); ++phase) {
      kernel.set_phase(phase);
      phases_.push_back(std::make_unique<CpuNormalizeKernel>(kernel));
    }
  }

  void run(std::byte* const* origins, const std::byte* /*upcoming*/) const override {
    const auto borrow = [&](size_t access) {
      return access < infos_.size() ? Borrowed(infos_[access], origins[access])
                                    : Borrowed(infos_[0], nullptr);
    };
    Borrowed result = borrow(0);
    const Borrowed inputs[] = {borrow(1), borrow(2), borrow(3)};
    ITensorPack pack{{ACL_DST, &result}};
    for (size_t i = 0; i + 1 < infos_.size(); ++i)
      pack.add_const_tensor(ACL_SRC + static_cast<int>(i), &inputs[i]);
    Tensor scratch;
    if (phases_.size() > 1) {
      scratch = Tensor(phases_[0]->scratch_info());
      scratch.allocate();
      pack.add_tensor(ACL_INT, &scratch);
    }
    for (const auto& phase : phases_) phase->run_op(pack, phase->window(), {});
  }
  std::string describe() const override { return name_; }

 private:
  std::vector<TensorInfo> infos_;
  std::vector<std::unique_ptr<CpuNormalizeKernel>> phases_;
  std::string name_;
};

class RowsTask final : public Task {
 public:
  RowsTask(const RowsWork& work, const Setting& setting)
      : work_(work),
        rows_(collapsed(setting.tile, setting.step.whole_axes)),
        length_(setting.tile.end()[-1]),
        result_(setting.step.accesses[0]),
        x_(setting.step.accesses[1]),
        last_access_(setting.step.accesses.size() - 1) {
    const ukernels::NormalizeTable& table = *ukernels::normalizers_for(get_isa());
    sweep_ = (x_.type == DataType::F64 ? table.float64 : table.float32).passes[work.pass].sweep[0];
  }

  void run(std::byte* const* origins, const std::byte* upcoming) const override {
    const auto number = [](const std::byte* address) {
      return reinterpret_cast<intptr_t>(address);
    };
    const int64_t next_x =
        upcoming != nullptr ? number(upcoming) - number(origins[1]) : length_ * x_.element_size();
    LoopPlan plan(rows_);
    plan.add({origins[0], result_.element_size(), result_.strides});
    plan.add({origins[1], x_.element_size(), x_.strides});
    plan.finish();
    const std::byte* weight = work_.has_weight ? origins[2] : nullptr;
    const std::byte* bias = work_.has_bias ? origins[work_.has_weight ? 3 : 2] : nullptr;
    const double epsilon =
        work_.epsilon ? *work_.epsilon : read_scalar(origins[last_access_], x_.type);
    plan.for_each_tile([&](std::byte* const* corners) {
      for (int64_t batch = 0; batch < plan.rows(); ++batch) {
        const auto rows = [&](size_t k) {
          return ukernels::Rows{corners[k] + (batch * plan.row_stride(k)), plan.col_stride(k),
                                false};
        };
        sweep_({length_, rows(1), rows(0), weight, bias, true, next_x, epsilon},
               {nullptr, 0, plan.cols()});
      }
    });
  }
  std::string describe() const override { return name_; }

 private:
  RowsWork work_;
  TensorShape rows_;
  int64_t length_;
  Access result_, x_;
  size_t last_access_;
  ukernels::GroupPass::Sweep sweep_;
  std::string name_ = on_this_isa(work_.name);
};

class TakeTask final : public Task {
 public:
  TakeTask(const TakeWork& work, const Setting& setting)
      : result_(setting.info(0)),
        table_(table_of(work, setting)),
        indices_(setting.info_along(2, ((AxisSet{1} << work.index_rank) - 1) << work.axis)) {
    kernel_->configure(&table_, &indices_, &result_, static_cast<int64_t>(work.axis));
  }

  void run(std::byte* const* origins, const std::byte* /*upcoming*/) const override {
    Borrowed result(result_, origins[0]);
    const Borrowed table(table_, origins[1]);
    const Borrowed indices(indices_, origins[2]);
    ITensorPack pack{{ACL_SRC_0, &table}, {ACL_SRC_1, &indices}, {ACL_DST, &result}};
    kernel_->run_op(pack, kernel_->window(), {});
  }
  std::string describe() const override { return name_; }

 private:
  static TensorInfo table_of(const TakeWork& work, const Setting& setting) {
    const Strides& strides = setting.step.accesses[1].strides;
    Access table = setting.step.accesses[1];
    TensorShape shape(setting.tile.begin(), work.axis);
    table.strides = {strides.begin(), work.axis};
    shape.push_back(work.extent);
    table.strides.push_back(work.stride);
    for (size_t axis = work.axis + work.index_rank; axis < strides.size(); ++axis) {
      shape.push_back(setting.tile[axis]);
      table.strides.push_back(strides[axis]);
    }
    return table.info_for(shape);
  }

  TensorInfo result_, table_, indices_;
  std::unique_ptr<CpuTakeKernel> kernel_ = std::make_unique<CpuTakeKernel>();
  std::string name_ = on_this_isa("take");
};

}  // namespace

std::unique_ptr<const Task> make_task(const Step& step, const TensorShape& tile,
                                      const std::vector<size_t>& streamed_bytes) {
  const Setting setting{step, tile, streamed_bytes};
  if (const auto* map = std::get_if<MapWork>(&step.work))
    return std::make_unique<MapTask>(*map, setting);
  if (const auto* reduce = std::get_if<ReduceWork>(&step.work))
    return std::make_unique<ReduceTask>(*reduce, setting);
  if (const auto* info = std::get_if<NormalizationInfo>(&step.work))
    return std::make_unique<NormalizeTask>(*info, setting);
  if (const auto* work = std::get_if<RowsWork>(&step.work))
    return std::make_unique<RowsTask>(*work, setting);
  if (const auto* take = std::get_if<TakeWork>(&step.work))
    return std::make_unique<TakeTask>(*take, setting);
  return std::make_unique<CopyTask>(setting);
}

double cost_of(const Step& step) {
  // Normalising and gathering take a few times as long as moving the elements.
  constexpr int64_t kSlowness = 4;
  int64_t bytes = step.accesses.back().element_size();
  if (const auto* map = std::get_if<MapWork>(&step.work)) {
    bytes = static_cast<int64_t>(map->program->cost());
  } else if (!std::holds_alternative<ReduceWork>(step.work)) {
    bytes *= std::holds_alternative<CopyWork>(step.work) ? 2 : kSlowness;
  }
  return static_cast<double>(count_of(step.shape)) * static_cast<double>(bytes);
}

}  // namespace lanewise::graph
