/* The standard containers whose elements lie in arrays. */
#pragma once

#include "values/container.h"

bool cw_visit_cxx_array(struct cw_typed_value array, struct cw_item_visit *visit);
bool cw_visit_cxx_vector(struct cw_typed_value vector, struct cw_item_visit *visit);
bool cw_visit_cxx_bit_vector(struct cw_typed_value vector, struct cw_item_visit *visit);
bool cw_visit_cxx_deque(struct cw_typed_value deque, struct cw_item_visit *visit);
