/* Which job wrote which block, in which pass: see trail.h. */
#include "probes/fio/source/trail.h"

#include <stdlib.h>

#include "core/base/memory.h"

#define SECTOR DATA_SECTOR_BYTES
#define TRAIL_LIMIT_BLOCKS (UINT64_C(1) << 26) /* of more, every so many are followed */

struct trail {
    const struct job_run *writer;
    const struct trail *next; /* of the same file */
    uint64_t start, block_bytes, stride, count;
    uint8_t *passes; /* in which each block was last written, up to 255; 0 if never */
};

static bool stamps(const struct fio_job *job)
{
    return job->spec->verify == VERIFY_STAMP && job->spec->rw.does[DIRECTION_WRITE] &&
           job_touches_files(job) && !job->spec->create_only;
}

static bool checks_others(const struct job_spec *spec)
{
    return spec->verify == VERIFY_STAMP && !spec_modifies(spec);
}

static uint64_t gcd(uint64_t a, uint64_t b)
{
    return b ? gcd(b, a % b) : a;
}

/* Its writes begin and end at multiples of this, from the start of the extent. */
static uint64_t write_grain(const struct job_spec *spec)
{
    const struct bounds sizes = spec_sizes(spec, DIRECTION_WRITE);
    const struct split *split = spec->bssplit[DIRECTION_WRITE];
    uint64_t grain = gcd(gcd(sizes.low, sizes.high), spec->blockalign[DIRECTION_WRITE]);
    if (spec->bs_unaligned && sizes.low < sizes.high)
        return 1;
    for (size_t i = 0; split && i < split->count; i++)
        grain = gcd(grain, split->parts[i].amount.value);
    grain = gcd(grain, (uint64_t)llabs(spec->rw.skip_bytes));
    return spec->zonemode == ZONES_STRIDED ? gcd(grain, spec->zonerange + spec->zoneskip) : grain;
}

static void lay_trail(const struct job_run *writer, struct extent *extent, struct arena *arena)
{
    const struct bounds reach = extent_reach(writer->job, extent);
    const uint64_t grain = write_grain(writer->spec), blocks = (reach.high - reach.low) / grain + 1;
    const uint64_t stride = reach.high >= ENDLESS_BYTES ? 1 : divide_up(blocks, TRAIL_LIMIT_BLOCKS);
    const uint64_t count = min_u64(TRAIL_LIMIT_BLOCKS, divide_up(blocks, stride));
    extent->trail = arena_allocate(arena, 1, sizeof *extent->trail);
    *extent->trail = (struct trail){writer,
                                    extent->file->trails,
                                    reach.low,
                                    grain,
                                    stride,
                                    count,
                                    arena_allocate(arena, (size_t)count, 1)};
    extent->file->trails = extent->trail;
    extent->file->loosely_followed |= stride > 1;
}

/* A sector that two writes share is intact only if both have one stamp, so such jobs share theirs.
 */
static bool splits_sectors(const struct fio_job *job)
{
    for (uint32_t i = 0; i < job->extent_count; i++)
        if (job->extents[i].file->split_sectors)
            return true;
    return false;
}

/* Its part of the generation. Writes that jobs make side by side may mingle, and so have none. */
static uint64_t grain_bits(const struct fio_job *job)
{
    const struct job_spec *spec = job->spec;
    const struct bounds sizes = spec_sizes(spec, DIRECTION_WRITE);
    uint64_t grain = gcd(write_grain(spec), spec->verify_interval);
    if (spec->trace || spec->zonemode == ZONES_ZBD)
        return 0;
    for (uint32_t i = 0; i < job->extent_count; i++) {
        if (job->extents[i].contended)
            return 0;
        grain = gcd(grain, job->extents[i].offset);
        if (spec->rw.skip_bytes || spec->zonemode) /* these may start over from an end */
            grain = gcd(gcd(grain, job->extents[i].length), job->extents[i].file->size_bytes);
    }
    if (grain > GRAIN_LIMIT_SECTORS * SECTOR)
        grain = gcd(grain, GRAIN_LIMIT_SECTORS * SECTOR);
    const bool whole = grain == sizes.high && !spec->verify_interval;
    return grain % SECTOR ? 0 : (whole ? WHOLE_GRAINS : 0) | grain / SECTOR << GRAIN_SHIFT;
}

void trails_prepare(struct job_run *runs, uint32_t count, struct arena *arena)
{
    for (const struct job_run *run = runs; run < runs + count; run++)
        for (uint32_t i = 0; stamps(run->job) && i < run->job->extent_count; i++) {
            const struct extent *extent = &run->job->extents[i];
            extent->file->split_sectors |= (write_grain(run->spec) | extent->offset) % SECTOR != 0;
            extent->file->stampers++;
        }
    for (uint32_t index = count; index-- > 0;) {
        struct job_run *run = &runs[index];
        const bool named = !splits_sectors(run->job);
        run->first_stamp.generation =
            (named ? (uint64_t)(index + 1) << JOB_SHIFT | grain_bits(run->job) : 0) + 1;
        for (uint32_t i = 0; i < run->job->extent_count; i++) {
            struct extent *extent = &run->job->extents[i];
            extent->file->checked |= checks_others(run->spec);
            if (stamps(run->job) && !named)
                extent->file->loosely_followed |= extent->file->stampers > 1;
            else if (stamps(run->job) && extent->file->checked)
                lay_trail(run, extent, arena);
        }
    }
}

static uint8_t pass_of(struct stamp stamp)
{
    return (uint8_t)min_u64(UINT8_MAX, stamp.generation & PASS_MASK);
}

/* NULL where it is not followed. */
static uint8_t *pass_at(const struct trail *trail, uint64_t offset)
{
    const uint64_t block = (offset - trail->start) / trail->block_bytes;
    return offset >= trail->start && block % trail->stride == 0 &&
                   block / trail->stride < trail->count
               ? &trail->passes[block / trail->stride]
               : NULL;
}

void trail_note_write(const struct job_run *writer, const struct extent *extent, struct span span)
{
    const struct trail *trail = extent->trail;
    for (uint64_t done = 0; done + trail->block_bytes <= span.length; done += trail->block_bytes) {
        uint8_t *pass = (span.offset - trail->start) % trail->block_bytes
                            ? NULL
                            : pass_at(trail, span.offset + done);
        if (pass)
            *pass = pass_of(writer->contents.stamp);
    }
}

static bool ended_before(const struct job_run *earlier, const struct job_run *later)
{
    return atomic_load(&earlier->ended) && earlier->record.last_ns <= later->began_ns;
}

/* Whether the stamp was made before that pass of that job. */
static bool is_older(struct stamp found, const struct job_run *writer, uint8_t pass)
{
    const uint64_t number = found.generation >> JOB_SHIFT;
    if (found.run != writer->first_stamp.run)
        return true;
    if (number == 0 || number > writer->peers->job->index + writer->peer_count)
        return false;
    const struct job_run *maker = writer - writer->job->index + (number - 1);
    return maker == writer ? pass_of(found) < pass : ended_before(maker, writer);
}

/* With no trail, the writer is taken to have written all of it in its present pass. */
static bool find_older(const struct job_run *writer, const struct trail *trail,
                       const uint8_t *buffer, struct span span, uint64_t *at)
{
    const uint8_t present = trail ? 0 : pass_of(writer->contents.stamp);
    const uint64_t end = span.offset + span.length;
    struct stamp found;
    uint64_t belongs;
    for (*at = divide_up(span.offset, SECTOR) * SECTOR; *at + VOUCHED_BYTES <= end; *at += SECTOR) {
        const uint8_t *pass = trail ? pass_at(trail, *at) : &present;
        if (pass && *pass &&
            stamp_read(buffer + (*at - span.offset), VOUCHED_BYTES, &found, &belongs) &&
            is_older(found, writer, *pass))
            return true;
    }
    return false;
}

bool trails_show_loss(const struct job_run *reader, const struct extent *extent, bool own,
                      const uint8_t *buffer, struct span span, uint64_t *at)
{
    if (own)
        return extent->contended && find_older(reader, NULL, buffer, span, at);
    for (const struct trail *trail = extent->file->trails; trail; trail = trail->next) {
        const uint64_t end = trail->start + trail->count * trail->stride * trail->block_bytes;
        if (trail->start < span.offset + span.length && span.offset < end &&
            ended_before(trail->writer, reader) &&
            find_older(trail->writer, trail, buffer, span, at))
            return true;
    }
    return false;
}
