// The engine: answers requests about one mixture by the cheapest route, and keeps what it builds.
#pragma once

#include <memory>

#include "parzen/sum/mixture.hpp"

namespace parzen {

struct Scales;

// Thread-safe. The mixture must outlive it.
class Sums {
 public:
  Sums(const Mixture& mixture, Routing routing);
  ~Sums();

  void evaluate(const DensityRequest& request) const;
  void evaluate(const MassRequest& request) const;
  const Scales& scales() const;

 private:
  struct Routes;
  std::unique_ptr<const Routes> routes_;
};

}  // namespace parzen
