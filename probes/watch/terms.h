/* The terms that the topology, the iostats and the tracer's kernel side have in common. */
#ifndef STRATA_PROBES_WATCH_TERMS_H
#define STRATA_PROBES_WATCH_TERMS_H

#include <stdint.h>

#define NOWHERE 255 /* as an index: none. There are fewer levels and bdevs than that */
#define SOURCES_LIMIT 128
#define HOLDERS_LIMIT 64
#define MINOR_BITS 20 /* of a device number within the kernel */

/* Sixteen buckets for each doubling from 1 us to 9 hours: within 3.2%. */
#define BUCKET_STEP_BITS 4
#define BUCKET_UNIT_BITS 6
#define BUCKETS 576

/* A write that carries a flush or is forced to the medium is of CLASS_SYNC. */
enum io_class { CLASS_READ, CLASS_WRITE, CLASS_SYNC, CLASS_OTHER, CLASSES };
#define WORKLOADS CLASS_OTHER

/* The flows into a bdev, in order. */
enum { FLOW_ENTERING, FLOW_FOREIGN, FLOW_FIRST_HOLDER };

/* A source has an iostat for each workload's calls that waited, then for those that did not. */
#define CALL_IOSTATS (2 * WORKLOADS)

#endif
