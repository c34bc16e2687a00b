/* Clears a pointer if $PLANTED holds the number, in a way that the optimiser cannot see through. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
extern int planted_fault;
void clear_pointer(const void *pointer);
#ifdef __cplusplus
}
#endif

#define PLANT_IN_MEMORY(number, pointer)                    \
	if (__builtin_expect(planted_fault == (number), 0)) \
	clear_pointer(&(pointer))
#define PLANT_IN_VARIABLE(number, pointer)                  \
	if (__builtin_expect(planted_fault == (number), 0)) \
	__asm__ volatile("" : "=r"(pointer) : "0"((__typeof__(pointer))0))
