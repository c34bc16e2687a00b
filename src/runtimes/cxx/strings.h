/* std::basic_string and its views. */
#pragma once

#include "values/container.h"
#include "values/print.h"

bool cw_print_cxx_string(struct cw_printing *printing, struct cw_typed_value string);
bool cw_visit_cxx_string(struct cw_typed_value string, struct cw_item_visit *visit);
/* As cw_type_size, but it also knows a std::string whose class the compiler only declared. */
uint64_t cw_cxx_size(struct cw_typed_value value);
