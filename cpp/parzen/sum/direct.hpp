// The direct route: every pair.
#pragma once

#include "parzen/sum/sources.hpp"

namespace parzen {

class Direct {
 public:
  // `with_rows` lets requests skip a source.
  Direct(const Space& space, bool with_rows)
      : space_(space), sources_(space, Rows{space.mixture.sample.size()}, with_rows) {}

  template <class Request>
  void evaluate(const Request& request) const;

 private:
  template <class Sum, class Request>
  void sum_all(const Request& request, const Points& queries, size_t begin, size_t end) const;

  const Space& space_;
  Sources sources_;
};

}  // namespace parzen
