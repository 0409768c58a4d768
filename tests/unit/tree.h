/* A made-up tree of sys/, proc/ and dev/, which stands in for the system's during one test. */
#ifndef STRATA_TESTS_UNIT_TREE_H
#define STRATA_TESTS_UNIT_TREE_H

#include <stddef.h>

/* cmocka's setup and teardown. */
int tree_make(void **state);
int tree_remove(void **state);

/* The whole path of directory/name, whose parents then exist. Good until the next call. */
const char *tree_path(const char *directory, const char *name);

void tree_put_bytes(const char *directory, const char *name, const void *bytes, size_t length);

/* "a=1;b/c=2" makes two attributes; "a>sys/x" makes a link. */
void tree_put(const char *directory, const char *attributes);

#endif
