/* Booking call chains, judging a split, and placing the gap between two disks. */
#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "drivers/sampling/symbols.h"
#include "probes/shared/comparison/blame.h"
#include "probes/shared/comparison/costs.h"
#include "probes/shared/processor/pace.h"
#include "tests/unit/tree.h"

#include "tests/unit/unit.h"

#define US 1000.0

/* "function" or "function@module", from the innermost. Gives "layer/name", or "" if dropped. */
static const char *owner_of(bool own, const char *chain)
{
    static struct node disk = {NODE_DISK, .controller.driver = "hpsa"}, *nodes[] = {&disk};
    static char words[256], answer[96];
    struct frame frames[16];
    size_t count = 0;
    text_format(words, sizeof words, "%s", chain);
    for (char *rest, *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        char *module = strchr(word, '@');
        if (module)
            *module++ = '\0';
        frames[count++] =
            frame_of(&(struct graph){.nodes = {1, nodes}}, word, module ? module : "");
    }
    const struct frame owner = chain_owner(frames, count, own);
    text_format(answer, sizeof answer, "%s/%s", cpu_layer_name(owner.layer),
                owner.name ? owner.name : "");
    return owner.name ? answer : "";
}

TEST(a_chain_belongs_to_its_innermost_layer)
{
    static const struct {
        bool own;
        const char *chain, *owner;
    } cases[] = {
        {true, "", "application/strata"},
        {true, "copy_user io_submit_one do_syscall_64", "system/kernel"},
        {true, "_raw_spin_unlock_irq bfq_insert@bfq blk_mq_submit_bio ext4_read@ext4", "block/bfq"},
        {true, "kmem_cache_alloc __blk_mq_alloc_requests dm_submit_bio@dm_mod", "block/block"},
        {false, "dec@aesni_intel xts_decrypt@xts kcryptd_crypt@dm_crypt kthread",
         "volume/dm_crypt"},
        {false, "xor_avx@xor async_xor@async_xor raid5d@raid456 kthread", "volume/raid456"},
        {true, "memset ext4_map_blocks vfs_read", "filesystem/ext4"},
        {true, "writel hpsa_scsi_queue_command scsi_queue_rq", "driver/hpsa"},
        {true, "writel submit@newcard blk_mq_dispatch_rq_list", "driver/newcard"},
        {false, "scsi_end_request@scsi_mod blk_done_softirq __do_softirq do_idle",
         "driver/scsi_mod"},
        {true, "poll@e1000 net_rx_action __do_softirq ext4_read@ext4", "other/e1000"},
        {true, "rcu_core __do_softirq ext4_read@ext4", "system/kernel"},
        {false, "native_safe_halt idle@intel_idle do_idle", ""},
        {false, "ext4_read@ext4 vfs_read", ""},
        {false, "", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(owner_of(cases[i].own, cases[i].chain), cases[i].owner);
}

TEST(symbols_are_found_by_address_unless_that_is_hidden)
{
    static const char shown[] = "0 A fixed\nc000 t late\t[bfq]\n1000 T early\n2000 D data\n\n";
    struct symbols symbols;
    tree_put_bytes("proc", "kallsyms", shown, strlen(shown));
    symbols_load(&symbols);
    assert_null(symbol_at(&symbols, 0xfff));
    assert_string_equal(symbols.names.bytes + symbol_at(&symbols, 0x2008)->name, "early");
    assert_string_equal(symbols.names.bytes + symbol_at(&symbols, 0x2008)->module, "");
    assert_string_equal(symbols.names.bytes + symbol_at(&symbols, 0xc000)->module, "bfq");
    symbols_free(&symbols);
    tree_put("proc", "kallsyms=0000 T early");
    symbols_load(&symbols);
    assert_int_equal(symbols.count, 0);
    symbols_free(&symbols);
}

/* So many samples of a request that spends these times. */
static struct cpu_split sampled(struct random *random, double driver_ns, double bfq_ns)
{
    struct cpu_split split = {.ns_per_io = 20 * US + driver_ns + bfq_ns, .samples = 500};
    for (int i = 0; i < split.samples; i++) {
        const double ns = (double)random_below(random, (uint64_t)split.ns_per_io);
        split_add(&split,
                  ns < bfq_ns               ? CPU_BLOCK
                  : ns < bfq_ns + driver_ns ? CPU_DRIVER
                                            : CPU_SYSTEM,
                  ns < bfq_ns               ? "bfq"
                  : ns < bfq_ns + driver_ns ? "nvme"
                                            : "kernel",
                  1 / split.samples);
    }
    return split;
}

TEST(a_dearer_module_is_found_and_noise_is_not)
{
    struct random random = {27};
    int false_alarms = 0, found = 0, false_leaders = 0;
    for (int i = 0; i < 200; i++) {
        const struct cpu_split before = sampled(&random, 20 * US, 20 * US);
        const struct cpu_split again = sampled(&random, 20 * US, 20 * US);
        const struct cpu_split after = sampled(&random, 20 * US, 40 * US);
        const struct cpu_part *dearer = dearest_part(&before, &after).part;
        false_alarms += dearest_part(&before, &again).part != NULL;
        false_leaders += pace_leader(&before) != CPU_OTHER;
        found += dearer && strcmp(dearer->name, "bfq") == 0 && pace_leader(&after) == CPU_BLOCK;
    }
    assert_in_range(false_alarms, 0, 3);
    assert_in_range(false_leaders, 0, 20);
    assert_in_range(found, 198, 200);
}

TEST(the_sentence_gives_each_module_its_time)
{
    struct cpu_split split = {.ns_per_io = 100 * US, .samples = 1000};
    struct text sentence = {0};
    split_add(&split, CPU_SYSTEM, "kernel", 0.48);
    split_add(&split, CPU_BLOCK, "block", 0.2);
    split_add(&split, CPU_BLOCK, "bfq", 0.3);
    split_add(&split, CPU_DRIVER, "nvme", 0.02);
    pace_explain(&split, "read", &sentence);
    assert_string_equal(
        text_string(&sentence),
        "bfq takes 30.0 us of each read's 100 us, the block layer 20.0 us; strata and the "
        "kernel at large take 48.0 us. The scheduler \"none\" would save most of what bfq takes.");
    text_free(&sentence);
}

/* A disk behind a controller. A drive that caches serves a second read without its medium. */
struct model {
    double cpu_ns, command_ns, link_ns_per_byte, seek_ns, media_ns_per_byte, depth;
    bool caches;
};

static double read_ns(struct model m, double bytes, bool seeks)
{
    return m.cpu_ns + m.command_ns + (seeks || !m.caches ? m.seek_ns : 0) +
           bytes * fmax(m.link_ns_per_byte, m.media_ns_per_byte);
}

static struct side_times times_of(struct model m, double bytes, double depth)
{
    const double alone_ns = read_ns(m, bytes, bytes < MIB);
    return (struct side_times){.command_ns = m.cpu_ns + m.command_ns,
                               .cached_ns = m.caches ? m.cpu_ns + m.command_ns +
                                                           CACHED_RECORD_BYTES * m.link_ns_per_byte
                                                     : read_ns(m, CACHED_RECORD_BYTES, true),
                               .single_ns = read_ns(m, 4 * KIB, true),
                               .ns = fmax(m.cpu_ns, alone_ns / fmin(depth, m.depth)),
                               .cpu_ns = m.cpu_ns,
                               .queue_depth = m.depth};
}

static enum gap_cause cause_of(struct model slow, struct model fast, double bytes, double depth)
{
    return gap_cause(&(struct gap_evidence){times_of(slow, bytes, depth),
                                            times_of(fast, bytes, depth), bytes, depth, true});
}

#define BUT(base, change) ((odd = (base)), (odd.change), odd)

TEST(each_planted_difference_is_placed)
{
    const struct model ssd = {10 * US, 20 * US, 1.8, 80 * US, 2, 32, false};
    const struct model spindle = {10 * US, 50 * US, 1.8, 8000 * US, 6, 32, true};
    struct model odd;
    for (int strength = 3; strength <= 30; strength *= 10) {
        assert_int_equal(cause_of(BUT(ssd, cpu_ns *= strength), ssd, 4 * KIB, 32), GAP_PROCESSOR);
        assert_int_equal(cause_of(BUT(ssd, command_ns *= strength), ssd, 4 * KIB, 1), GAP_COMMAND);
        assert_int_equal(cause_of(BUT(ssd, seek_ns *= strength), ssd, 4 * KIB, 1), GAP_MEDIA);
        assert_int_equal(cause_of(BUT(ssd, depth = 30.0 / strength / 2 + 0.5), ssd, 4 * KIB, 32),
                         GAP_QUEUE);
        assert_int_equal(cause_of(BUT(spindle, seek_ns *= strength), spindle, 4 * KIB, 32),
                         GAP_MEDIA);
        assert_int_equal(cause_of(BUT(spindle, media_ns_per_byte *= strength), spindle, MIB, 1),
                         GAP_MEDIA);
        assert_int_equal(cause_of(BUT(spindle, link_ns_per_byte += 6 + strength), spindle, MIB, 1),
                         GAP_TRANSFER);
        assert_int_equal(cause_of(BUT(ssd, link_ns_per_byte *= strength), ssd, MIB, 1),
                         GAP_UNCACHED);
        assert_int_equal(cause_of(BUT(ssd, media_ns_per_byte *= strength), ssd, MIB, 1),
                         GAP_UNCACHED);
    }
}

/* On a starved machine the disk with no queue also seems slow alone, and dear above its driver. */
TEST(processor_time_above_a_shallow_queue_is_the_queues)
{
    struct gap_evidence evidence = {
        .slow = {.single_ns = 400 * US, .ns = 200 * US, .cpu_ns = 180 * US, .queue_depth = 1},
        .fast = {.single_ns = 160 * US, .ns = 40 * US, .cpu_ns = 30 * US, .queue_depth = 64},
        .record_bytes = 4 * KIB,
        .depth = 32,
        .dearer_above = true};
    assert_int_equal(gap_cause(&evidence), GAP_QUEUE);
    evidence.slow.queue_depth = 31;
    assert_int_equal(gap_cause(&evidence), GAP_SYSTEM);
    evidence.slow.queue_depth = 1;
    evidence.slow.single_ns = 800 * US; /* as far behind alone as with a queue */
    assert_int_equal(gap_cause(&evidence), GAP_SYSTEM);
    evidence.dearer_above = false;
    assert_int_equal(gap_cause(&evidence), GAP_PROCESSOR);
}

TEST(one_workload_places_a_gap_on_the_queue_only_if_the_depths_account_for_it)
{
    struct gap_evidence evidence = {.slow = {NAN, NAN, NAN, 1540 * US, NAN, .queue_depth = 2},
                                    .fast = {NAN, NAN, NAN, 195 * US, NAN, .queue_depth = 32},
                                    .record_bytes = 4 * KIB,
                                    .depth = 16};
    assert_int_equal(gap_cause(&evidence), GAP_QUEUE);
    evidence.slow.ns *= 5;
    assert_int_equal(gap_cause(&evidence), GAP_UNPLACED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_belongs_to_its_innermost_layer),
        cmocka_unit_test_setup_teardown(symbols_are_found_by_address_unless_that_is_hidden,
                                        tree_make, tree_remove),
        cmocka_unit_test(a_dearer_module_is_found_and_noise_is_not),
        cmocka_unit_test(the_sentence_gives_each_module_its_time),
        cmocka_unit_test(each_planted_difference_is_placed),
        cmocka_unit_test(processor_time_above_a_shallow_queue_is_the_queues),
        cmocka_unit_test(one_workload_places_a_gap_on_the_queue_only_if_the_depths_account_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
