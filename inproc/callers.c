/* A step up the stack is one look into a cache of rules. It never reads memory that could fault. */
#include "inproc/callers.h"

#include "format/likely.h"
#include "format/request.h"
#include "inproc/stub.h"
#include "inproc/system.h"
#include "inproc/thread.h"

#define CACHE_BITS 14
#define WORD_BYTES sizeof(uintptr_t)

/* On a stack whose end is not known, a larger frame is taken for nonsense. */
#define LARGEST_FRAME_BYTES (8 << 20)

/* In one word, so that threads need no lock. Distances are in words, down from the frame's top. */
union cached_rule {
	uint64_t word;
	struct {
		uint64_t frame : 14;
		uint64_t base : 2;
		uint64_t return_address : 7;
		uint64_t frame_pointer : 7;
		uint64_t tag : 34; /* the address, but for the bits that chose the entry */
	};
};

struct ruled_module {
	const struct plan_frame_rule *rules; /* NULL if this place is free */
	size_t count;
	uintptr_t bias;
	uintptr_t start; /* of the code that they cover */
	size_t bytes;
};

static union cached_rule cache[1 << CACHE_BITS];
static struct ruled_module modules[REQUEST_MODULE_LIMIT];
static size_t module_count;

static __thread struct {
	uint64_t low, high;
	bool is_known;
} this_stack;

void callers_learn(const struct plan_frame_rule *rules, size_t count, uintptr_t bias)
{
	size_t at = 0;

	while (at < module_count && modules[at].rules)
		at++;
	if (!count || at == REQUEST_MODULE_LIMIT)
		return;
	modules[at].count = count;
	modules[at].bias = bias;
	modules[at].start = bias + rules[0].address;
	modules[at].bytes = rules[count - 1].address - rules[0].address;
	__atomic_store_n(&modules[at].rules, rules, __ATOMIC_RELEASE);
	if (at == module_count)
		__atomic_store_n(&module_count, at + 1, __ATOMIC_RELEASE);
}

void callers_forget(const void *start, size_t bytes)
{
	for (struct ruled_module *module = modules; module < modules + module_count; module++) {
		if ((uintptr_t)module->rules - (uintptr_t)start >= bytes)
			continue;
		__atomic_store_n(&module->rules, NULL, __ATOMIC_RELEASE);
		for (size_t at = 0; at < 1 << CACHE_BITS; at++)
			__atomic_store_n(&cache[at].word, 0, __ATOMIC_RELAXED);
	}
}

static const struct plan_frame_rule *find_rule(uintptr_t address)
{
	size_t count = __atomic_load_n(&module_count, __ATOMIC_ACQUIRE);

	for (const struct ruled_module *module = modules; module < modules + count; module++) {
		const struct plan_frame_rule *rule =
			__atomic_load_n(&module->rules, __ATOMIC_ACQUIRE);

		if (!rule || address - module->start >= module->bytes)
			continue;
		for (size_t left = module->count; left > 1; left -= left / 2)
			if (rule[left / 2].address <= address - module->bias)
				rule += left / 2;
		return rule;
	}
	return NULL;
}

static inline struct plan_frame_rule unpack(union cached_rule cached)
{
	return (struct plan_frame_rule){ .base = cached.base,
					 .frame_bytes = cached.frame * WORD_BYTES,
					 .return_address = cached.return_address * WORD_BYTES,
					 .frame_pointer = cached.frame_pointer * WORD_BYTES };
}

static __attribute__((noinline)) struct plan_frame_rule learn_rule(uintptr_t return_address)
{
	const struct plan_frame_rule *found = find_rule(return_address - 1);
	struct plan_frame_rule rule = found ? *found : (struct plan_frame_rule){ 0 };
	union cached_rule cached = { .frame = rule.frame_bytes / WORD_BYTES,
				     .base = rule.base,
				     .return_address = rule.return_address / WORD_BYTES,
				     .frame_pointer = rule.frame_pointer / WORD_BYTES,
				     .tag = return_address >> CACHE_BITS };
	struct plan_frame_rule same = unpack(cached);

	if (found && same.frame_bytes == rule.frame_bytes &&
	    same.return_address == rule.return_address && same.frame_pointer == rule.frame_pointer)
		__atomic_store_n(&cache[return_address % (1 << CACHE_BITS)].word, cached.word,
				 __ATOMIC_RELAXED);
	return rule;
}

static inline struct plan_frame_rule rule_for(uintptr_t return_address)
{
	union cached_rule cached = { __atomic_load_n(
		&cache[return_address % (1 << CACHE_BITS)].word, __ATOMIC_RELAXED) };

	if (likely(cached.tag == return_address >> CACHE_BITS))
		return unpack(cached);
	return learn_rule(return_address);
}

static uintptr_t page_end(uintptr_t address)
{
	return (address | (ARCH_PAGE_BYTES - 1)) + 1;
}

/* Up to where the stack that holds @sp is known to be readable. */
static inline uintptr_t readable_end(uintptr_t sp)
{
	if (!this_stack.is_known) {
		thread_stack(&this_stack.low, &this_stack.high);
		this_stack.is_known = true;
	}
	return sp >= this_stack.low && sp < this_stack.high ? this_stack.high : page_end(sp - 1);
}

/* A coroutine's stack ends nobody knows where, so the kernel is asked for each page. */
static __attribute__((noinline)) uintptr_t extend(uintptr_t end, uintptr_t wanted)
{
	if (end == this_stack.high || wanted - end > LARGEST_FRAME_BYTES)
		return end;
	while (end < wanted && !sys_ask_readable((const void *)end))
		end = page_end(end);
	return end;
}

static inline __attribute__((always_inline)) uint32_t
walk(uint64_t *addresses, const uintptr_t *slot, uintptr_t frame_pointer, uint64_t *hash)
{
	uintptr_t address = *slot, sp = arch_caller_sp(slot), end = readable_end(sp);
	uint64_t sum = *hash;
	uint32_t count = 0;

	while (address) {
		struct plan_frame_rule rule;
		uintptr_t top;

		if (stub_is(address))
			address = stub_returns[stub_number(address)];
		if (addresses)
			addresses[count] = address;
		count++;
		sum = stack_hash_add(sum, address);
		rule = rule_for(address);
		if (rule.base == FRAME_UNKNOWN || count == RAW_CALLER_LIMIT)
			break;
		top = (rule.base == FRAME_ABOVE_SP ? sp : frame_pointer) + rule.frame_bytes;
		if (top < sp + rule.return_address || top % WORD_BYTES ||
		    (top > end && top > (end = extend(end, top))))
			break;
		/* After an epilogue, the rule may name a word that has been popped. */
		if (rule.frame_pointer && top - rule.frame_pointer >= sp)
			frame_pointer = *(const uintptr_t *)(top - rule.frame_pointer);
		address = arch_without_signature(*(const uintptr_t *)(top - rule.return_address));
		sp = top;
	}
	*hash = sum;
	return count;
}

uint32_t callers_list(uint64_t addresses[RAW_CALLER_LIMIT], const uintptr_t *slot,
		      uintptr_t frame_pointer, uint64_t *hash)
{
	return walk(addresses, slot, frame_pointer, hash);
}

uint64_t callers_hash(const uintptr_t *slot, uintptr_t frame_pointer, uint64_t hash)
{
	walk(NULL, slot, frame_pointer, &hash);
	return hash;
}
