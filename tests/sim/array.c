/* A simulated RAID set. */
#include "tests/sim/array.h"

#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "tests/sim/noise.h"

#define CARD_NS (10 * NS_PER_US)
#define BUS_BYTES_PER_S 4e9
#define FLASH_BYTES_PER_S 5e8 /* of all units together */
#define SORTING_GAIN_MAX 0.3

/* One chunk's part of a request. */
struct piece {
    uint64_t within, length;
};

static uint32_t parities(const struct array_shape *shape)
{
    return shape->level == 6 ? 2 : shape->level == 4 || shape->level == 5;
}

static uint32_t copies(const struct array_shape *shape)
{
    return shape->level == 1 ? shape->members : shape->level == 10 ? 2 : 1;
}

uint32_t array_data_members(const struct array_shape *shape)
{
    return shape->level == 1 ? 1 : shape->members / copies(shape) - parities(shape);
}

/* The member of a stripe's `index`th chunk, where the parities come after the data. */
static uint32_t member_of(const struct array_shape *shape, uint64_t stripe, uint32_t index)
{
    const uint32_t n = shape->members, width = array_data_members(shape);
    if (shape->level != 5 && shape->level != 6)
        return index * copies(shape);
    if (shape->layout == CONTINUOUS)
        return (uint32_t)((stripe * width + index) % n);
    const bool left = shape->layout == LEFT_SYMMETRIC || shape->layout == LEFT_ASYMMETRIC;
    const uint32_t parity = (uint32_t)(left ? n - 1 - stripe % n : stripe % n);
    if (index >= width)
        return (parity + index - width) % n;
    if (shape->layout == LEFT_SYMMETRIC || shape->layout == RIGHT_SYMMETRIC)
        return (parity + parities(shape) + index) % n;
    if (parity + parities(shape) > n)
        return index + 1;
    return index < parity ? index : index + parities(shape);
}

uint32_t array_member_at(const struct array_shape *shape, uint64_t offset)
{
    const uint64_t chunk = (shape->start_bytes + offset) / shape->chunk_bytes;
    const uint32_t width = array_data_members(shape);
    return member_of(shape, chunk / width, (uint32_t)(chunk % width));
}

static bool is_missing(const struct array *array, uint32_t member)
{
    return array->shape.missing >> member & 1;
}

static uint64_t *first_free(struct array *array, uint32_t member)
{
    uint64_t *const units = array->members[member].free_ns, *unit = units;
    for (uint32_t i = 1; !array->shape.rpm && i < array->shape.flash_units; i++)
        unit = units[i] < *unit ? &units[i] : unit;
    return unit;
}

/* Mean 0 and deviation 1, from four dice: random_normal would take a third of the tests' time. */
static double bell(struct random *random)
{
    const uint64_t dice = random_next(random);
    const uint64_t sum =
        (dice & 0xffff) + (dice >> 16 & 0xffff) + (dice >> 32 & 0xffff) + (dice >> 48);
    return ((double)sum / 0x10000 - 2) * sqrt(3);
}

/* Requests are served in order, but a long queue makes each cheaper, as sorting it would. */
static double spinning_ns(struct spindle *spindle, struct request request, uint64_t start_ns,
                          uint64_t waited_ns)
{
    spindle->free_ns = 0;
    const double ns = (double)(spindle_serve(spindle, &request, start_ns) - start_ns);
    const double queue = (double)waited_ns / (60e9 / spindle->rpm);
    return ns * (1 - SORTING_GAIN_MAX * queue / (queue + 6));
}

/*
 * The member's time is booked at `now_ns` even if the transfer must wait for `ready_ns`: a real
 * member would serve others meanwhile, and so lose no time.
 */
static uint64_t transfer(struct array *array, uint32_t index, enum operation op, uint64_t stripe,
                         struct piece piece, uint64_t now_ns, uint64_t ready_ns)
{
    const struct array_shape *shape = &array->shape;
    struct array_member *member = &array->members[index];
    if (is_missing(array, index))
        return ready_ns;
    uint64_t *unit = first_free(array, index);
    const uint64_t start_ns = max_u64(*unit, now_ns);
    const struct request request = {
        .op = op, .offset = stripe * shape->chunk_bytes + piece.within, .length = piece.length};
    double ns = shape->rpm
                    ? spinning_ns(&member->spindle, request, start_ns, start_ns - now_ns)
                    : (double)(op == OP_READ ? shape->flash_read_ns : shape->flash_write_ns) +
                          (double)piece.length * shape->flash_units / FLASH_BYTES_PER_S * 1e9;
    if (shape->noise > 0)
        ns *= fmax(0.3, 1 + shape->noise * bell(&array->random));
    if (shape->slow >> index & 1 && (op == OP_WRITE || !shape->slow_only_at_writing))
        ns *= shape->slowdown;
    member->reads += op == OP_READ;
    member->writes += op == OP_WRITE;
    *unit = start_ns + (uint64_t)ns;
    return max_u64(*unit, ready_ns + (uint64_t)ns);
}

static uint64_t read_piece(struct array *array, uint64_t stripe, uint32_t index, struct piece piece,
                           uint64_t now_ns)
{
    const uint32_t first = member_of(&array->shape, stripe, index);
    uint32_t member = first;
    for (uint32_t mirror = first + 1; mirror < first + copies(&array->shape); mirror++)
        if (is_missing(array, member) ||
            (!is_missing(array, mirror) && *first_free(array, mirror) < *first_free(array, member)))
            member = mirror;
    if (!is_missing(array, member))
        return transfer(array, member, OP_READ, stripe, piece, now_ns, now_ns);
    uint64_t done_ns = now_ns;
    for (member = 0; member < array->shape.members; member++)
        done_ns = max_u64(done_ns, transfer(array, member, OP_READ, stripe, piece, now_ns, now_ns));
    return done_ns;
}

/* New parity needs either the old data and parity, or the rest of the stripe: the fewer reads. */
static uint64_t read_for_parity(struct array *array, uint64_t stripe, const struct piece *pieces,
                                struct piece span, uint64_t now_ns)
{
    const uint32_t width = array_data_members(&array->shape);
    uint32_t touched = 0, covered = 0;
    for (uint32_t i = 0; i < width; i++) {
        touched += pieces[i].length > 0;
        covered += pieces[i].length == span.length;
    }
    const bool modify = touched + parities(&array->shape) < width - covered;
    uint64_t done_ns = now_ns;
    for (uint32_t i = 0; i < array->shape.members; i++)
        if (modify ? i >= width || pieces[i].length > 0
                   : i < width && pieces[i].length < span.length)
            done_ns = max_u64(done_ns, read_piece(array, stripe, i, span, now_ns));
    return done_ns;
}

static uint64_t write_stripe(struct array *array, uint64_t stripe, const struct piece *pieces,
                             uint64_t now_ns)
{
    const struct array_shape *shape = &array->shape;
    const uint32_t width = array_data_members(shape);
    uint64_t low = UINT64_MAX, high = 0;
    for (uint32_t i = 0; i < width; i++) {
        low = pieces[i].length ? min_u64(low, pieces[i].within) : low;
        high = max_u64(high, pieces[i].within + pieces[i].length);
    }
    const struct piece span = {low, high - low};
    const uint64_t ready_ns =
        parities(shape) ? read_for_parity(array, stripe, pieces, span, now_ns) : now_ns;
    uint64_t done_ns = ready_ns;
    for (uint32_t i = 0; i < width + parities(shape); i++) {
        const struct piece piece = i < width ? pieces[i] : span;
        for (uint32_t copy = 0; piece.length > 0 && copy < copies(shape); copy++)
            done_ns = max_u64(done_ns, transfer(array, member_of(shape, stripe, i) + copy, OP_WRITE,
                                                stripe, piece, now_ns, ready_ns));
    }
    return done_ns;
}

static uint64_t reach_members(struct array *array, const struct request *request, uint64_t now_ns)
{
    const uint64_t chunk_bytes = array->shape.chunk_bytes,
                   width = array_data_members(&array->shape);
    uint64_t at = array->shape.start_bytes + request->offset, done_ns = now_ns;
    for (const uint64_t end = at + request->length; at < end;) {
        const uint64_t stripe = at / chunk_bytes / width;
        struct piece pieces[ARRAY_MEMBERS_MAX] = {{0}};
        for (uint32_t i = (uint32_t)(at / chunk_bytes % width); i < width && at < end; i++) {
            pieces[i] =
                (struct piece){at % chunk_bytes, min_u64(end - at, chunk_bytes - at % chunk_bytes)};
            at += pieces[i].length;
            if (request->op == OP_READ)
                done_ns = max_u64(done_ns, read_piece(array, stripe, i, pieces[i], now_ns));
        }
        if (request->op == OP_WRITE)
            done_ns = max_u64(done_ns, write_stripe(array, stripe, pieces, now_ns));
    }
    return done_ns;
}

/* A write returns once it has its lines, each of which is held until the members are done. */
static uint64_t write_back(struct array *array, const struct request *request, uint64_t now_ns)
{
    const uint64_t lines = array->shape.cache_bytes / ARRAY_CACHE_LINE_BYTES;
    const uint64_t needed = divide_up(request->length, ARRAY_CACHE_LINE_BYTES);
    uint64_t taken_ns = max_u64(now_ns, array->bus_free_ns);
    for (uint64_t i = 0; i < needed; i++)
        taken_ns = max_u64(taken_ns, array->line_free_ns[(array->next_line + i) % lines]);
    array->bus_free_ns = taken_ns + (uint64_t)(request->length / BUS_BYTES_PER_S * 1e9);
    const uint64_t stored_ns = reach_members(array, request, array->bus_free_ns);
    for (uint64_t i = 0; i < needed; i++)
        array->line_free_ns[array->next_line++ % lines] = stored_ns;
    array->clean_ns = max_u64(array->clean_ns, stored_ns);
    return array->bus_free_ns;
}

static uint64_t serve(void *model, struct request *request, uint64_t now_ns)
{
    struct array *array = model;
    if (request->op == OP_FLUSH)
        return CARD_NS + (array->shape.battery ? now_ns : max_u64(now_ns, array->clean_ns));
    if (request->op == OP_WRITE && array->shape.cache_bytes)
        return CARD_NS + write_back(array, request, now_ns);
    return CARD_NS + reach_members(array, request, now_ns);
}

void array_init(struct array *array, const struct array_shape *shape, uint64_t seed,
                struct sim *sim)
{
    memset(array, 0, sizeof *array);
    array->shape = *shape;
    array->random.state = seed;
    for (uint32_t i = 0; shape->rpm && i < shape->members; i++) {
        struct spindle *spindle = &array->members[i].spindle;
        const double pace = pow(7200.0 / shape->rpm, 1.5); /* 15,000 rpm reads in 5 ms */
        *spindle = spindle_typical(shape->member_bytes);
        spindle->rpm = shape->rpm * (1 + 1e-4 * i); /* platters are not in step */
        spindle->zones = 8;
        spindle->track_seek_ns = (uint64_t)((double)spindle->track_seek_ns * pace);
        spindle->full_stroke_ns = (uint64_t)((double)spindle->full_stroke_ns * pace);
    }
    const uint64_t bytes = round_down(shape->member_bytes, shape->chunk_bytes);
    sim_init(sim, bytes * array_data_members(shape) - shape->start_bytes, serve, array);
    sim->job.route.traits.no_io = true; /* so that nobody makes data for it */
}
