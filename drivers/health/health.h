/* How a disk says that it is, in one form for ATA, SCSI and NVMe. */
#ifndef STRATA_DRIVERS_HEALTH_HEALTH_H
#define STRATA_DRIVERS_HEALTH_HEALTH_H

#include "drivers/target/device.h"

#define ATTRIBUTES_MAX 32 /* ATA has 30 slots */
#define REASONS_MAX 8
#define NVME_LOG_BYTES 512

/* The later outweighs the earlier: what is partly unknown is not good, but may be failing. */
enum health_status { HEALTH_GOOD, HEALTH_UNAVAILABLE, HEALTH_WARNING, HEALTH_FAILING };

struct health_query {
    bool wake;           /* also ask a disk that sleeps */
    bool usb;            /* also ask through a USB bridge */
    bool self_tests;     /* also read their log, where that takes a run of smartctl of its own */
    uint64_t timeout_ns; /* for each run of smartctl */
};

/* A drive as smartctl names it. */
struct drive_address {
    char node[PATH_MAX];
    char type[32]; /* "megaraid,7" behind a card; "" for a disk that the system shows */
};

enum attribute_unit {
    ATTRIBUTE_COUNT,
    ATTRIBUTE_SECTORS,
    ATTRIBUTE_BYTES,
    ATTRIBUTE_NS,
    ATTRIBUTE_CELSIUS,
    ATTRIBUTE_PERCENT,
};

struct attribute {
    char name[48];
    double value; /* NAN if only the maker knows what the raw bytes mean */
    enum attribute_unit unit;
    bool counts_faults; /* it should never grow */

    /* ATA only, where `id` is not 0. The drive's scores fall towards the threshold; -1 if none. */
    uint8_t id;
    int16_t current, worst, threshold;
    uint64_t raw;
    bool prefailure; /* reaching the threshold foretells failure, not just old age */
    bool failing_now, failed_before;
};

struct health {
    enum health_status status;
    bool asleep;
    bool bad_checksum; /* the figures may be damaged */
    char model[128], serial[64], firmware[16];
    char self_test[96];                                /* the last one, in words; "" if unknown */
    double temperature_c, power_on_hours, bad_sectors; /* NAN if unknown */

    size_t reason_count, attribute_count;
    char reasons[REASONS_MAX][256]; /* why it is not good: sentences without their full stop */
    struct attribute attributes[ATTRIBUTES_MAX];
};

void health_init(struct health *health); /* unavailable, with nothing known */
const char *health_status_name(enum health_status status);

/* Describes, opens and asks one whole disk, unless that would disturb it. It may block. */
void health_read(const char *node, const struct health_query *query, struct health *health);

/* Decodes the records that `skdump --save` writes. False if they are not that. */
bool smart_decode(const uint8_t *dump, size_t length, struct health *health, struct error *error);

/* For drivers. */

/* The disk vouches for itself: it is good unless something else is noted, before or after. */
void health_pass(struct health *health);
void health_note(struct health *health, enum health_status status, const char *format, ...)
    PRINTF_LIKE(3, 4);
void health_note_asleep(struct health *health);
void health_note_failure(struct health *health, const char *what, const char *detail);

/* NULL when there is no more room. */
struct attribute *health_add(struct health *health, const char *name, double value,
                             enum attribute_unit unit, bool counts_faults);
/* Nothing for NAN. A count of faults that is not 0 is a warning. */
void health_add_counter(struct health *health, const char *name, double value,
                        enum attribute_unit unit, bool counts_faults);
void health_note_defects(struct health *health, uint64_t grown);
void health_add_wear(struct health *health, uint8_t percent_used);

bool health_is_on_usb(const struct target *target);

/* False if the disk takes no ATA commands. */
bool ata_read_smart(int descriptor, const struct health_query *query, struct health *health);
bool ata_counts_faults(uint8_t id);
void ata_judge_attributes(struct health *health);
void scsi_read_logs(int descriptor, const struct health_query *query, struct health *health);
void nvme_read_log(int descriptor, struct health *health);
void nvme_decode_log(const uint8_t log[NVME_LOG_BYTES], struct health *health);

#endif
