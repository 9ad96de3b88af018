#pragma once

// The numbers of the fields of onnx.proto that the reader looks at.

namespace lanewise::onnx {

struct ModelProto {
  enum : unsigned {
    kProducerName = 2,
    kDomain = 4,
    kModelVersion = 5,
    kDocString = 6,
    kGraph = 7,
    kOpsetImport = 8,
    kMetadataProps = 14,
    kFunctions = 25,
  };
};
struct OpsetProto {
  enum : unsigned { kDomain = 1, kVersion = 2 };
};
struct EntryProto {
  enum : unsigned { kKey = 1, kValue = 2 };
};
struct GraphProto {
  enum : unsigned {
    kNode = 1,
    kName = 2,
    kInitializer = 5,
    kDocString = 10,
    kInput = 11,
    kOutput = 12,
    kSparseInitializer = 15,
  };
};
struct FunctionProto {
  enum : unsigned {
    kName = 1,
    kInput = 4,
    kOutput = 5,
    kAttribute = 6,
    kNode = 7,
    kOpsetImport = 9,
    kDomain = 10,
    kAttributeProto = 11,
    kOverload = 13,
  };
};
struct NodeProto {
  enum : unsigned {
    kInput = 1,
    kOutput = 2,
    kName = 3,
    kOpType = 4,
    kAttribute = 5,
    kDomain = 7,
    kOverload = 8,
  };
};
struct AttributeProto {
  enum : unsigned {
    kName = 1,
    kF = 2,
    kI = 3,
    kS = 4,
    kT = 5,
    kG = 6,
    kFloats = 7,
    kInts = 8,
    kStrings = 9,
    kType = 20,
    kRefAttrName = 21,
  };
  /// The values of kType.
  enum class Type { kFloat = 1, kInt, kString, kTensor, kGraph, kFloats, kInts, kStrings };
};
struct TensorProto {
  enum : unsigned {
    kDims = 1,
    kDataType = 2,
    kSegment = 3,
    kFloatData = 4,
    kInt32Data = 5,
    kInt64Data = 7,
    kName = 8,
    kRawData = 9,
    kDoubleData = 10,
    kUint64Data = 11,
    kExternalData = 13,
    kDataLocation = 14,
  };
};
struct SparseTensorProto {
  enum : unsigned { kValues = 1 };
};
struct ValueInfoProto {
  enum : unsigned { kName = 1, kType = 2 };
};
struct TypeProto {
  enum : unsigned { kTensor = 1, kSequence = 4, kMap = 5, kSparseTensor = 8, kOptional = 9 };
  struct Tensor {
    enum : unsigned { kElemType = 1, kShape = 2 };
  };
};
struct ShapeProto {
  enum : unsigned { kDim = 1 };
  struct Dimension {
    enum : unsigned { kValue = 1, kParam = 2 };
  };
};

}  // namespace lanewise::onnx
