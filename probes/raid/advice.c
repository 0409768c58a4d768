/* Sizes to write in, and the options that tell a filesystem of them. */
#include "probes/raid/report.h"

#include <inttypes.h>

#include "probes/shared/command.h"

#define EXT4_BLOCK_BYTES 4096

/* The declared width is used only where timing contradicts nothing that is declared. */
static struct geometry geometry_to_advise(const struct raid_state *raid, const char **basis)
{
    const struct geometry *measured = &raid->measured, *declared = &raid->declared.geometry;
    *basis = "measured";
    if (measured->chunk_bytes && measured->data_members)
        return *measured;
    *basis = "declared";
    if ((measured->chunk_bytes && measured->chunk_bytes != declared->chunk_bytes) ||
        (measured->members && declared->members && measured->members != declared->members))
        return (struct geometry){0};
    return *declared;
}

/* A command to paste names only a whole disk. */
static const char *device_word(const struct raid_state *raid, struct arena *arena)
{
    const struct target *target = raid->job.route.target;
    if (target->kind != TARGET_DISK || raid->job.length != target->size_bytes)
        return " DEVICE";
    struct text *word = arena_text(arena);
    command_add_target(word, target->path);
    return text_string(word);
}

/* With parity, the stripe must line up; without, the chunk is enough. */
static void warn_if_misaligned(const struct raid_state *raid, struct result *result)
{
    const struct stripe *stripe = &raid->stripe;
    const bool parity = stripe->origin_known && !raid->stripe_is_declared &&
                        stripe->data_chunks < raid->layout.columns;
    const uint64_t unit = parity ? stripe_bytes(stripe) : raid->measured.chunk_bytes;
    if (unit == 0)
        return;
    const uint64_t offset =
        (raid->job.offset + (parity ? stripe->origin : raid->layout.origin)) % unit;
    if (offset > 0)
        result_warn_about(result, RAID_TARGET, "misaligned",
                          "its first whole %s starts at byte %" PRIu64 ", so requests that look "
                          "aligned straddle two. Start the partition or volume that much later",
                          parity ? "stripe" : "chunk", offset);
}

void raid_advise(const struct raid_state *raid, struct result *result)
{
    const char *basis;
    const struct geometry geometry = geometry_to_advise(raid, &basis);
    const uint64_t chunk = geometry.chunk_bytes, stripe = chunk * geometry.data_members;
    warn_if_misaligned(raid, result);
    if (stripe == 0 || chunk % EXT4_BLOCK_BYTES != 0) {
        result_find(result, "advice", json_null());
        return;
    }
    struct arena *arena = &result->arena;
    const char *title = arena_format(arena, "For a new filesystem, by the %s geometry", basis);
    const char *device = device_word(raid, arena);
    const char *ext4 =
        arena_format(arena, "mkfs.ext4 -b 4096 -E stride=%" PRIu64 ",stripe_width=%" PRIu64 "%s",
                     chunk / EXT4_BLOCK_BYTES, stripe / EXT4_BLOCK_BYTES, device);
    const char *xfs = arena_format(arena, "mkfs.xfs -d su=%" PRIu64 "k,sw=%u%s", chunk / KIB,
                                   geometry.data_members, device);
    result_find(result, "advice",
                json_pack("{ss so so ss ss}", "basis", basis, "record_bytes", json_count(stripe),
                          "alignment_bytes", json_count(stripe), "mkfs_ext4", ext4, "mkfs_xfs",
                          xfs));
    json_t *commands = view_verbatim(result, title);
    view_add_verbatim(commands, "%s", ext4);
    view_add_verbatim(commands, "%s", xfs);
    result_conclude(result,
                    "Write in records of %" PRIu64 " KiB, a full stripe, aligned to the same.",
                    stripe / KIB);
}
