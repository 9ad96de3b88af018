#pragma once

#include "check.h"

namespace models {

using namespace lanewise;

inline void use_files() {
  // An ONNX file of one node: y = Relu(x).
  const char file[] = ":\30\n\14\n\1x\22\1y\"\4ReluZ\3\n\1xb\3\n\1yB\2\20\21";
  ModelOptions options;
  options.threads = 1;
  options.seed = 7;
  options.data_dir = ".";
  const Model model = Model::from_bytes(file, sizeof(file) - 1, options);
  const ModelPort& port = model.inputs()[0];
  CHECK(port.name == "x" && !port.desc.shape && port.extent_names.empty());
  const ModelMetadata& about = model.metadata();
  CHECK(model.outputs()[0].name == "y" && about.custom.empty() && about.producer_name.empty());

  const Tensor x = tensor_of({2}, {-1, 2});
  const Model::Feeds feeds{{"x", &x}};
  CHECK(values_of(model.run(feeds, [] {})[0]) == Floats{0, 2});
  CHECK(!model.explain(feeds).empty());
  const ProfileRow row = model.profile(feeds)[0];
  CHECK(row.operators[0] == "Relu" && row.nodes[0].empty() && !row.kernels.empty());
  CHECK(thrown_by([] { Model::load("absent.onnx"); }) == ErrorCode::LOAD_FAILED);
}

inline void use_builder() {
  ModelBuilder builder;
  const ModelValue x = builder.input("x", {ModelBuilder::kUnknown}, DataType::F32);
  const ModelValue y = -(x * 4 + builder.constant({1.F, 2.F})) / 2 - builder.cast(x, DataType::F32);
  CHECK(y.desc().data_type == DataType::F32);
  const ModelValue size = builder.apply(Primitive("Abs"), {y});
  Host host;
  const Model model = builder.build(builder.apply_all(Primitive("Negative"), {size}), &host);
  const Tensor input = tensor_of({2}, {1, 2});
  CHECK(values_of(model.run({{"x", &input}})[0]) == Floats{-3.5, -7});
}

inline void use_all() {
  use_files();
  use_builder();
}

}  // namespace models
