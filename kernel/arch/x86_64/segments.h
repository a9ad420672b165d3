/* Offsets into the global descriptor table, and facts of the vectors, for assembly and C. */
#pragma once

#define SEGMENT_CODE 0x08
#define SEGMENT_DATA 0x10
#define SEGMENT_FIRST_TASK 0x18 /* then one for each further core */
#define SEGMENT_TASK_SIZE 16
#define SEGMENTS_SIZE (SEGMENT_FIRST_TASK + 64 * SEGMENT_TASK_SIZE)

/* The upper four bits are a priority. */
#define VECTOR_WAKE 0x40
#define VECTOR_TIMER 0x50
#define VECTOR_SPURIOUS 0xff

/* The exceptions for which the processor pushes one. */
#define HAS_ERROR_CODE(vector)                                                                  \
    ((vector) == 8 || ((vector) >= 10 && (vector) <= 14) || (vector) == 17 || (vector) == 21 || \
     (vector) == 29 || (vector) == 30)
