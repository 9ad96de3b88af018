#include "arrays/dtypes.h"

#include <array>
#include <string_view>

#include "core/rules/promotion.h"
#include "core/tensor/quantization.h"
#include "python_calls.h"

namespace lanewise::python {
namespace {

py::handle bfloat16_dtype() {
  static Imported scalar_type;
  // NumPy never frees a registered type's dtype.
  return checked(PyArray_DescrFromTypeObject(imported(scalar_type, "ml_dtypes", "bfloat16").ptr()));
}

bool is_bfloat16(const PyArray_Descr* descr) {
  if (descr->type_num < NPY_USERDEF || PyDataType_ELSIZE(descr) != 2) return false;
  // Up to 0.5.0, ml_dtypes left its own name out.
  const std::string_view name = descr->typeobj->tp_name;
  return name == "ml_dtypes.bfloat16" || name == "bfloat16";
}

}  // namespace

DataType data_type_of(py::handle dtype) {
  const PyArray_Descr* descr = as_descr(dtype);
  if (!PyArray_ISNBO(descr->byteorder)) return DataType::BYTES;
  const int number = descr->type_num;
  if (number == NPY_FLOAT) return DataType::F32;
  if (number == NPY_DOUBLE) return DataType::F64;
  if (number == NPY_BOOL) return DataType::BOOL;
  if (number == NPY_HALF) return DataType::F16;
  if (PyTypeNum_ISINTEGER(number))
    return integer_type(PyDataType_ELSIZE(descr), PyTypeNum_ISSIGNED(number));
  return is_bfloat16(descr) ? DataType::BFLOAT16 : DataType::BYTES;
}

py::handle dtype_for(DataType type) {
  if (type == DataType::BFLOAT16) return bfloat16_dtype();
  // In the order of DataType. NumPy never frees its built-in dtypes.
  static const auto kBuiltIn = [] {
    constexpr std::array kNumbers{NPY_VOID,  NPY_BOOL,   NPY_UINT8, NPY_INT8,   NPY_UINT16,
                                  NPY_INT16, NPY_UINT32, NPY_INT32, NPY_UINT64, NPY_INT64,
                                  NPY_HALF,  NPY_VOID,   NPY_FLOAT, NPY_DOUBLE};
    std::array<PyObject*, kNumbers.size()> dtypes{};
    for (size_t i = 0; i < dtypes.size(); ++i) {
      dtypes[i] = reinterpret_cast<PyObject*>(PyArray_DescrFromType(kNumbers[i]));
    }
    return dtypes;
  }();
  return kBuiltIn.at(static_cast<size_t>(storage_type(type)));
}

bool are_same_dtype(py::handle a, py::handle b) {
  return a.is(b) || PyArray_EquivTypes(as_descr(a), as_descr(b)) != 0;
}

std::string text(py::handle object) { return py::str(object); }

}  // namespace lanewise::python
