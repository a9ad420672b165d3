#pragma once

#include <stddef.h>

void *memcpy(void *restrict destination, const void *restrict source, size_t size);
void *memmove(void *destination, const void *source, size_t size);
void *memset(void *destination, int byte, size_t size);
int memcmp(const void *a, const void *b, size_t size);
size_t strlen(const char *string);

/* -ffreestanding would make a call even of a copy of four bytes. */
#define memcpy(destination, source, size) __builtin_memcpy(destination, source, size)
#define memmove(destination, source, size) __builtin_memmove(destination, source, size)
#define memset(destination, byte, size) __builtin_memset(destination, byte, size)

/* For SQLite. */
int strcmp(const char *a, const char *b);
int strncmp(const char *a, const char *b, size_t size);
size_t strspn(const char *string, const char *accepted);
size_t strcspn(const char *string, const char *rejected);
