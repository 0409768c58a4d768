/*
 * The few kernel types that the tracer reads, with only the fields that it needs. libbpf finds each
 * field's real place in the running kernel's own description of itself (CO-RE).
 */
#ifndef STRATA_PROBES_WATCH_KERNEL_TYPES_H
#define STRATA_PROBES_WATCH_KERNEL_TYPES_H

#include <stdbool.h>
#include <stdint.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): these are the kernel's names */
typedef uint8_t __u8;
typedef uint16_t __u16, __be16;
typedef uint32_t __u32, __be32, __wsum;
typedef unsigned long long __u64;
typedef int32_t __s32;
typedef long long __s64;

#include <bpf/bpf_helpers.h>

#include <bpf/bpf_core_read.h>

enum { MAP_ARRAY = 2, MAP_PERCPU_ARRAY = 6, MAP_RINGBUF = 27 };
enum { MAP_MMAPABLE = 1 << 10, RING_NO_WAKEUP = 1 };

/* Macros in the kernel, so not described; they have had these values since Linux 5.10. */
enum {
    REQ_OP_MASK = 0xff,
    IOCB_DSYNC = 1 << 1,
    IOCB_DIRECT = 1 << 17,
    SB_SYNCHRONOUS = 1 << 4,
    S_SYNC = 1 << 0,
    PF_KTHREAD = 0x00200000,
    EAGAIN = 11,
    EOPNOTSUPP = 95,
    EIOCBQUEUED = 529,
    BLK_STS_AGAIN = 12,
};

enum req_flag_bits { __REQ_FUA, __REQ_PREFLUSH };
#define REQ_BIT(name) (1U << bpf_core_enum_value(enum req_flag_bits, name))

/* Its number changed in Linux 6.8, and the name of its type in 6.0. */
enum req_op { REQ_OP_ZONE_APPEND };
enum req_opf { REQ_OP_ZONE_APPEND___before_6_0 };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node {
    uint64_t id;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

struct blkcg {
    struct cgroup_subsys_state css;
};

struct blkcg_gq {
    struct blkcg *blkcg;
};

struct task_struct {
    struct bio_list *bio_list;
    struct css_set *cgroups;
    unsigned int flags;
    int tgid;
    struct task_struct *real_parent, *group_leader;
    unsigned long nvcsw;
    char comm[16];
};

struct gendisk {
    int major, first_minor;
};

struct block_device {
    uint32_t bd_dev;
    struct gendisk *bd_disk;
};

struct request_queue {
    struct gendisk *disk;
};

struct address_space;

struct page {
    struct address_space *mapping;
};

struct bio_vec {
    struct page *bv_page;
};

struct bvec_iter {
    uint64_t bi_sector;
    unsigned int bi_size;
};

typedef struct {
    int counter;
} atomic_t;

struct bio {
    struct bio *bi_next;
    struct block_device *bi_bdev;
    unsigned int bi_opf;
    uint8_t bi_status;
    atomic_t __bi_remaining;
    struct bvec_iter bi_iter;
    void *bi_private;
    struct blkcg_gq *bi_blkg;
    unsigned short bi_vcnt;
    struct bio_vec *bi_io_vec;
};

struct request {
    struct request_queue *q;
    unsigned int cmd_flags, __data_len;
    uint64_t __sector;
    struct bio *bio;
    void *end_io;
};

struct request___before_5_17 {
    struct gendisk *rq_disk;
};

struct sb_writers {
    unsigned short frozen;
};

struct super_block {
    uint32_t s_dev;
    unsigned long s_flags;
    struct sb_writers s_writers;
};

struct inode {
    unsigned int i_flags;
    uint32_t i_rdev;
    uint64_t i_ino;
    struct super_block *i_sb;
};

struct qstr {
    uint32_t hash;
    const unsigned char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
    struct inode *d_inode;
};

struct path {
    struct dentry *dentry;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
    struct address_space *f_mapping;
};

struct kiocb {
    struct file *ki_filp;
    long long ki_pos;
    void *ki_complete;
    int ki_flags;
};

#pragma clang attribute pop
/* NOLINTEND(bugprone-reserved-identifier) */

#endif
