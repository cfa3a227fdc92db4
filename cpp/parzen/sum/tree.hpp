// The tree route: a k-d tree, visited nearest first, that skips what cannot matter and replaces
// dense nodes by proxies. It only ever adds terms, so tails keep their relative accuracy.
#pragma once

#include "parzen/sum/sources.hpp"

namespace parzen {

// A node is split when a query first reaches it, so a few tail queries pay for a few passes over
// the data, not for a sort. What a node becomes depends only on its own points, so results do not
// depend on what was asked before.
class Tree {
 public:
  // `with_rows` lets requests skip a source; then no points are merged or replaced by proxies.
  Tree(const Space& space, Rows sources, bool with_rows);

  // With about as many queries as sources, even a scattered packet meets few sources.
  static bool are_sparse(size_t queries, size_t sources) { return queries * 16 < sources; }

  template <class Request>
  void evaluate(const Request& request) const;

 private:
  template <class Sum>
  class Walk;

  void describe(Node& node, size_t begin, size_t end) const;
  void open(Node& node) const;
  void divide(Node& node) const;
  bool coincide(const Node& node) const;
  bool is_scattered(const Run& queries) const;

  const Space& space_;
  const ProxyRule proxy_rule_;
  const bool summarises_;
  mutable Sources sources_;
  mutable Node root_;
};

}  // namespace parzen
