// One dense layer of a network, in single precision.
#pragma once

#include "parzen/support/buffer.hpp"

namespace parzen {

enum class Activation { kNone, kRelu };

class Layer {
 public:
  // `weights` is (outputs, inputs), row by row.
  Layer(const float* weights, const float* bias, size_t outputs, size_t inputs);

  size_t inputs() const { return inputs_; }
  size_t outputs() const { return outputs_; }
  // The length of an output row: outputs(), padded with zeros to whole vectors.
  size_t stride() const { return bias_.size(); }

  // out = activation(weights in + bias + shift) for each row. `shift` is one output row, or null.
  void apply(const float* in, size_t in_stride, size_t rows, Activation activation, float* out,
             const float* shift = nullptr) const;

 private:
  size_t inputs_, outputs_;
  Buffer<float> bias_, weights_;  // the weights are (inputs, stride)
};

}  // namespace parzen
