/* The members of the report's JSON, in one table for the writer and the reader. */
#pragma once

#include "kernel/diagnosis/report.h"

/* The first member, whose value is REPORT_FORMAT. It is how a report is found in a log. */
#define MEMBER_OF_FORMAT "urmqtt_diagnosis"

enum member_kind {
    MEMBER_TEXT,
    MEMBER_BOOLEAN,
    MEMBER_NUMBER,
    MEMBER_MEASURE, /* a number, of which 0 is written as null */
    MEMBER_OUTCOME,
    MEMBER_OBJECT,
    MEMBER_LIST /* of objects */
};

/* An object is an array of at most 32, and then one without a name. */
struct member {
    const char *name;
    enum member_kind kind;
    uint32_t offset;
    uint32_t size;
    const struct member *members; /* of an object, or of a list's items */
    uint32_t item_size;
    uint32_t count_offset;
};

extern const struct member members_of_report[];
