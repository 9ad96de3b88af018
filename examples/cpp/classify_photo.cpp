// Classifies a photograph with an ONNX model of ImageNet's classes, such as ResNet-18.
//
//   classify_photo MODEL.onnx LABELS.txt PHOTO.ppm [EXPECTED]
//
// LABELS.txt has a line for each class. It fails if the likeliest label does not hold EXPECTED.

#include <lanewise/lanewise.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace lw = lanewise;

namespace {

using List = std::vector<int64_t>;

constexpr int64_t kUnknown = lw::ModelBuilder::kUnknown;
constexpr int64_t kSide = 224;
constexpr int64_t kBest = 5;

struct Photo {
  int64_t width = 0;
  int64_t height = 0;
  std::vector<uint8_t> pixels;
};

Photo read_ppm(const std::string& path) {
  constexpr int64_t kLongestSide = 1 << 14;
  std::ifstream file(path, std::ios::binary);
  Photo photo;
  std::string magic;
  int brightest = 0;
  file >> magic >> photo.width >> photo.height >> brightest;
  const auto [shorter, longer] = std::minmax(photo.width, photo.height);
  if (file.ignore() && magic == "P6" && brightest == 255 && shorter > 0 && longer <= kLongestSide) {
    photo.pixels.resize(photo.width * photo.height * 3);
    const auto size = static_cast<std::streamsize>(photo.pixels.size());
    if (file.read(reinterpret_cast<char*>(photo.pixels.data()), size)) return photo;
  }
  throw std::runtime_error("expected a binary 8-bit PPM file with no comments, got " + path);
}

std::vector<std::string> read_lines(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

/// A view: its rows keep the photograph's stride.
lw::Tensor middle_square(const Photo& photo) {
  const int64_t side = std::min(photo.width, photo.height);
  const int64_t first = ((photo.height - side) / 2 * photo.width) + ((photo.width - side) / 2);
  return lw::Tensor::wrap(&photo.pixels[3 * first], {side, side, 3}, {3 * photo.width, 3, 1});
}

/// From pixels of any size to a batch of one image, in normalised planes.
lw::Model preparation() {
  const lw::Primitive resize(
      "Resize", {{"size", List{kSide, kSide}}, {"axes", List{0, 1}}, {"antialias", true}});
  const lw::Primitive to_planes("Transpose", {{"axes", List{2, 0, 1}}});
  const lw::Primitive to_batch("Reshape", {{"shape", List{1, 3, kSide, kSide}}});
  lw::ModelBuilder b;
  const auto small = b.apply(resize, {b.input("photo", {kUnknown, kUnknown, 3}, lw::DataType::U8)});
  const auto mean = b.constant({0.485F, 0.456F, 0.406F});
  const auto deviation = b.constant({0.229F, 0.224F, 0.225F});
  const auto normalised = (b.cast(small, lw::DataType::F32) / 255 - mean) / deviation;
  return b.build({b.apply(to_batch, {b.apply(to_planes, {normalised})})});
}

/// From logits to the probabilities and the indices of the likeliest classes.
lw::Model ranking() {
  lw::ModelBuilder b;
  const auto logits = b.input("logits", {1, kUnknown}, lw::DataType::F32);
  const auto probabilities = b.apply(lw::Primitive("Softmax"), {logits});
  return b.build(b.apply_all(lw::Primitive("TopK", {{"k", kBest}}), {probabilities}));
}

/// Prints the likeliest labels, and gives the first.
std::string classify(const lw::Model& network, const std::vector<std::string>& labels,
                     const Photo& photo) {
  const lw::Tensor square = middle_square(photo);
  const auto batch = preparation().run({{"photo", &square}});
  const auto logits = network.run({{network.inputs().at(0).name, &batch.front()}});
  if (logits.at(0).info()->num_elements() != static_cast<int64_t>(labels.size()))
    throw std::runtime_error("expected a label for each of the model's classes");
  const auto best = ranking().run({{"logits", &logits.front()}});
  const auto* probabilities = best[0].data<const float>();
  const auto* classes = best[1].data<const int64_t>();
  for (int64_t i = 0; i < kBest; ++i)
    std::printf("%5.1f%%  %s\n", 100.0 * probabilities[i], labels[classes[i]].c_str());
  return labels[classes[0]];
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4 && argc != 5) {
    std::fputs("usage: classify_photo MODEL.onnx LABELS.txt PHOTO.ppm [EXPECTED]\n", stderr);
    return 2;
  }
  try {
    const std::string label =
        classify(lw::Model::load(argv[1]), read_lines(argv[2]), read_ppm(argv[3]));
    if (argc == 4 || label.find(argv[4]) != std::string::npos) return 0;
    std::fprintf(stderr, "expected %s, got %s\n", argv[4], label.c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  return 1;
}
