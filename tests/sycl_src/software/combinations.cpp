// Prints each family's combinations: its name, the four types, and the three extents.
#include <iostream>
#include <sycl/sycl.hpp>

#include "software/message.hpp"

using namespace jmbench::software;

template <class... Families>
void print() {
  (Families::combinations([](Types types, Sizes sizes) {
     std::cout << Families::family;
     for (const Type type : {types.a, types.b, types.c, types.d})
       std::cout << ' ' << words::of(type);
     for (const Extent each : {sizes.m, sizes.n, sizes.k}) std::cout << ' ' << words::of(each);
     std::cout << '\n';
   }),
   ...);
}

int main() { print<Amx, Pvc, Bmg, Dg2, Nvidia, Cdna>(); }
