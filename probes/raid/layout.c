/* The search for an array's layout: period, chunk, members, and fresh tests of each. */
#include "probes/raid/layout.h"

#include "core/base/memory.h"

#define ROUNDS 3 /* each asks for more evidence */
#define MAPS_MAX 2
#define SHORT_RANGE_REPEATS 2048
#define EVIDENCE 1.6
#define SEARCH_TRIES 24
#define CHUNK_PREDICTIONS 20
#define COLUMN_PREDICTIONS 4

struct layout_search {
    struct collision_test test;
    struct array_layout layout;
    struct stripe_position near, far; /* on two different members, both present */
};

static uint64_t pick(struct layout_search *search, uint64_t bound)
{
    return random_below(queues_random(search->test.queues), bound);
}

static struct stripe_position point(uint64_t offset)
{
    return (struct stripe_position){offset, 0};
}

static struct stripe_position cell_position(const struct array_layout *layout, uint64_t cell)
{
    return (struct stripe_position){layout->origin + cell * layout->chunk_bytes,
                                    layout->chunk_bytes};
}

static uint64_t cells_in_period(const struct layout_search *search)
{
    return search->test.period_bytes / search->layout.chunk_bytes;
}

static bool find_two_members(struct layout_search *search)
{
    struct collision_test *test = &search->test;
    for (uint32_t i = 0; i < 2 * SEARCH_TRIES; i++) {
        search->near = point(random_block(test->queues, test->period_bytes));
        search->far = point(random_block(test->queues, test->period_bytes));
        if (collide(test, search->near, search->far))
            continue;
        if (!collide(test, search->far, search->near)) /* all that follows rests on it */
            return true;
    }
    return false;
}

/* Bisects for a block at which collisions with `near` end. */
static uint64_t find_boundary(struct layout_search *search)
{
    struct collision_test *test = &search->test;
    const uint32_t block = queues_block(test->queues);
    uint64_t low = search->near.offset, high = search->far.offset;
    if (high < low)
        high += test->period_bytes;
    while (high - low > block) {
        const uint64_t middle = low + round_down((high - low) / 2, block);
        if (collide(test, search->near, point(middle)))
            low = middle;
        else
            high = middle;
    }
    return high;
}

/* Whether pieces of this size, laid from the boundary on, each lie on one member. */
static bool pieces_are_whole(struct layout_search *search, uint64_t boundary, uint64_t bytes)
{
    struct collision_test *test = &search->test;
    const uint64_t pieces = test->period_bytes / bytes, first = pick(search, pieces);
    for (uint32_t i = 0; i < CHUNK_PREDICTIONS; i++) {
        const uint64_t start = boundary + (first + i) % pieces * bytes;
        if (!collide_as_expected(test, (struct stripe_position){start, bytes / 2},
                                 (struct stripe_position){start + bytes / 2, bytes / 2}, true))
            return false;
    }
    return true;
}

static bool find_chunk(struct layout_search *search)
{
    const uint64_t period = search->test.period_bytes, boundary = find_boundary(search);
    const uint64_t least = max_u64(CHUNK_MIN_BYTES, queues_block(search->test.queues));
    for (uint64_t bytes = period & -period; bytes >= least; bytes /= 2) {
        if (bytes == least || pieces_are_whole(search, boundary, bytes)) {
            search->layout.chunk_bytes = bytes;
            search->layout.origin = boundary % bytes;
            return true;
        }
    }
    return false;
}

/*
 * Fresh predictions, exact to the block: a chunk's first and last block always collide. Returns
 * the fraction of chunks whose last block does not collide with the next one; 0 if refuted.
 */
static double confirm_chunk(struct layout_search *search)
{
    struct collision_test *test = &search->test;
    const struct array_layout *layout = &search->layout;
    const uint32_t block = queues_block(test->queues);
    const uint64_t first_cell = pick(search, cells_in_period(search));
    uint32_t edges = 0;
    for (uint32_t i = 0; i < CHUNK_PREDICTIONS; i++) {
        const uint64_t start = cell_position(layout, first_cell + i).offset;
        const uint64_t end = start + layout->chunk_bytes;
        if (!collide_as_expected(test, point(start), point(end - block), true))
            return 0;
        edges += collide_as_expected(test, point(end - block), point(end), false);
    }
    return (double)edges / CHUNK_PREDICTIONS;
}

static struct stripe_position cell_around(const struct layout_search *search,
                                          struct stripe_position position)
{
    const struct array_layout *layout = &search->layout;
    const uint64_t offset = position.offset + search->test.period_bytes - layout->origin;
    return cell_position(layout, offset / layout->chunk_bytes);
}

/* Collisions are few and each one counts, so they are checked again later, past any stall. */
static void map_cells(struct layout_search *search)
{
    struct collision_test *test = &search->test;
    struct array_layout *layout = &search->layout;
    const struct stripe_position near = cell_around(search, search->near);
    const struct stripe_position far = cell_around(search, search->far);
    layout->cell_count = (uint32_t)cells_in_period(search);
    for (uint32_t i = 0; i < layout->cell_count; i++)
        layout->cells[i] =
            collide(test, near, cell_position(layout, i)) ? CELL_COLLIDES : CELL_APART;
    for (uint32_t i = 0; i < layout->cell_count; i++) {
        if (layout->cells[i] == CELL_APART)
            continue;
        if (!collide_as_expected(test, near, cell_position(layout, i), true))
            layout->cells[i] = CELL_APART;
        else if (collide(test, far, cell_position(layout, i)))
            layout->cells[i] = CELL_REBUILT;
    }
}

/* Chunks of 96 KiB are first seen as threes of 32 KiB. */
static void join_cells(struct array_layout *layout)
{
    const uint32_t count = layout->cell_count;
    for (uint32_t run = count; run >= 3; run--) {
        bool fits = run % 2 == 1 && count % run == 0;
        uint32_t phase = count;
        for (uint32_t i = 0; fits && i < count; i++) {
            if (layout->cells[i] == layout->cells[(i + count - 1) % count])
                continue;
            phase = phase == count ? i % run : phase;
            fits = i % run == phase;
        }
        if (!fits || phase == count)
            continue;
        layout->origin += phase * layout->chunk_bytes;
        layout->chunk_bytes *= run;
        layout->cell_count /= run;
        for (uint32_t i = 0; i < layout->cell_count; i++)
            layout->cells[i] = layout->cells[phase + i * run];
        return;
    }
}

static bool map_repeats(const struct array_layout *layout)
{
    for (uint32_t shift = 1; shift < layout->cell_count; shift++) {
        uint32_t i = 0;
        while (i < layout->cell_count &&
               layout->cells[i] == layout->cells[(i + shift) % layout->cell_count])
            i++;
        if (i == layout->cell_count)
            return true;
    }
    return false;
}

/* Every member holds an equal share of a period, and the period must be one that n members have. */
static bool count_columns(struct array_layout *layout)
{
    uint32_t share = 0, rebuilt = 0;
    for (uint32_t i = 0; i < layout->cell_count; i++) {
        share += layout->cells[i] == CELL_COLLIDES;
        rebuilt += layout->cells[i] == CELL_REBUILT;
    }
    if (share == 0 || map_repeats(layout) || layout->cell_count % share != 0 ||
        rebuilt % share != 0)
        return false;
    layout->columns = layout->cell_count / share;
    layout->missing = rebuilt / share;
    layout->parity = share == 1 ? 0 : layout->columns - share;
    return layout->columns >= 2 && layout->columns <= MEMBERS_MAX && layout->parity <= 2 &&
           (share == 1 || layout->parity > 0) && layout->missing <= 2;
}

/* With how many of the first `columns` columns a cell collides, counting no further than `most`. */
static uint32_t count_collisions(struct layout_search *search, uint32_t cell, uint32_t columns,
                                 uint32_t most)
{
    const struct array_layout *layout = &search->layout;
    uint32_t collisions = 0;
    for (uint32_t i = 0; i < columns && collisions < most; i++)
        collisions += !layout_column_missing(layout, i) &&
                      !collide_as_expected(&search->test, cell_position(layout, cell),
                                           cell_position(layout, layout->first_cell[i]), false);
    return collisions;
}

/* Fresh predictions: there are so many chunks of which no two collide, and there is no other. */
static bool confirm_columns(struct layout_search *search)
{
    struct array_layout *layout = &search->layout;
    uint32_t found = 0, missing = 0;
    const uint32_t cells = (uint32_t)min_u64(layout->cell_count, 4 * layout->columns);
    for (uint32_t cell = 0; cell < cells && found < layout->columns; cell++) {
        const bool is_new = layout->cells[cell] == CELL_REBUILT
                                ? missing++ < layout->missing
                                : count_collisions(search, cell, found, 1) == 0;
        if (is_new)
            layout->first_cell[found++] = cell;
    }
    if (found < layout->columns || missing < layout->missing)
        return false;
    for (uint32_t i = 0; i < COLUMN_PREDICTIONS; i++) {
        const uint32_t cell = (uint32_t)pick(search, layout->cell_count);
        const uint32_t expected = layout->cells[cell] == CELL_REBUILT ? 2 : 1;
        if (count_collisions(search, cell, found, 2) != expected)
            return false;
    }
    return true;
}

/*
 * Only the true period collides no more when it is multiplied. A part of it can pass every other
 * test: in asymmetric layouts one stripe looks much like a period with a column or two too few,
 * and in a short range several members can look like one.
 */
static bool confirm_period(struct layout_search *search)
{
    const struct array_layout *layout = &search->layout;
    struct open_queues *queues = search->test.queues;
    uint32_t column = layout->columns / 2;
    while (layout_column_missing(layout, column))
        column = (column + 1) % layout->columns;
    const struct grid places = layout_column_grid(layout, column, queues_block(queues));
    const uint64_t repeats = queues_length(queues) / places.stride;

    /* Where a longer period might not have fitted, one chunk alone stands for every multiple. */
    if (repeats < SHORT_RANGE_REPEATS &&
        period_is_part(&search->test, places, (uint32_t)repeats + 1))
        return false;
    return layout->parity > 0 || (!period_is_part(&search->test, places, layout->columns + 1) &&
                                  !period_is_part(&search->test, places, layout->columns + 2));
}

static enum layout_outcome attempt(struct layout_search *search)
{
    struct collision_test *test = &search->test;
    struct array_layout *layout = &search->layout;
    const uint64_t stride = period_slowest_stride(test);
    if (stride == 0)
        return LAYOUT_NO_STRIDE;
    collision_set_period(test, stride);
    if (!collision_calibrate(test))
        return LAYOUT_UNCONFIRMED;
    period_reduce(test);
    if (test->period_bytes <= CHUNK_MIN_BYTES)
        return LAYOUT_NO_STRIDE; /* everything collides: the stride was a fluke */
    if (!find_two_members(search) || !find_chunk(search))
        return LAYOUT_UNCONFIRMED;

    double edges = confirm_chunk(search);
    for (uint32_t i = 0; i < MAPS_MAX && edges > 0 && cells_in_period(search) <= CELLS_MAX; i++) {
        map_cells(search);
        join_cells(layout);
        const bool counted = count_columns(layout);
        if (counted && confirm_columns(search) && confirm_period(search))
            return LAYOUT_FOUND;
        test->evidence++;
        if (!collision_calibrate(test)) /* the machine's load may have changed */
            return LAYOUT_UNCONFIRMED;
        if (counted && confirm_columns(search) && confirm_period(search))
            return LAYOUT_FOUND;
        edges = confirm_chunk(search);
    }
    /* Without a map, only an edge after most chunks shows that they are not parts of larger ones.
     */
    return edges >= 0.7 ? LAYOUT_CHUNK_ONLY : LAYOUT_UNCONFIRMED;
}

static void take_profile(struct collision_test *test, struct array_layout *layout)
{
    uint32_t column = 0;
    while (layout_column_missing(layout, column))
        column++;
    const uint64_t start = layout_column_offset(layout, column), half = layout->chunk_bytes / 2;
    for (uint32_t i = 0; i < 2 * layout->columns + 2; i++) {
        const uint64_t distance = round_down(i * half, queues_block(test->queues));
        layout->profile_ns[i] = collision_ns(test, (struct stripe_position){start, half},
                                             (struct stripe_position){start + distance, half});
        layout->profile_count += queues_live(test->queues);
    }
}

/*
 * A burst must be well over what one member serves at once. The burst of 4 is for ranges that
 * hold few periods.
 */
void layout_find(struct open_queues *queues, double read_ns, double parallelism, bool striped,
                 struct array_layout *layout)
{
    static const uint32_t bursts[] = {8, 32, BURST_MAX, 4};
    *layout = (struct array_layout){0};
    for (uint32_t round = 0; round < ROUNDS || (striped && layout->outcome > LAYOUT_NO_STRIDE);
         round++) {
        for (size_t i = 0; i < COUNT_OF(bursts); i++) {
            if (bursts[i] > queues_depth(queues) || (bursts[i] > 8 && bursts[i] > 8 * parallelism))
                continue;
            struct layout_search search = {
                .test = {.queues = queues,
                         .burst = bursts[i],
                         .evidence = EVIDENCE + round % ROUNDS},
                .layout = {.burst = bursts[i]},
            };
            collision_set_stall_limit(&search.test, read_ns);
            search.layout.outcome = attempt(&search);
            if (!queues_live(queues)) {
                if (layout->outcome == LAYOUT_NO_STRIDE)
                    layout->outcome = LAYOUT_UNKNOWN; /* not every burst was tried */
                return;
            }
            if (search.layout.outcome > layout->outcome)
                *layout = search.layout;
            if (layout->outcome == LAYOUT_FOUND) {
                take_profile(&search.test, layout);
                return;
            }
            if (search.layout.outcome == LAYOUT_CHUNK_ONLY)
                break; /* this burst serves; a longer one would only take longer */
        }
        if (layout->outcome == LAYOUT_NO_STRIDE && !striped)
            return;
    }
}

struct grid layout_column_grid(const struct array_layout *layout, uint32_t column,
                               uint32_t record_bytes)
{
    return (struct grid){
        .first = layout_column_offset(layout, column),
        .stride = layout->cell_count * layout->chunk_bytes,
        .extent = layout->chunk_bytes,
        .spread = layout->chunk_bytes,
        .block = record_bytes,
    };
}
