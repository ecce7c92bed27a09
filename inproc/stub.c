/* Gives call sites their stubs, and takes stubs out of frames that must show a true address. */
#include "inproc/stub.h"

#include "format/plan.h"
#include "inproc/gate.h"
#include "inproc/lane.h"
#include "inproc/pool.h"
#include "inproc/thread.h"

/* Stub 0 is never used: it ends the chains. Entries never change once they are in one. */
uintptr_t stub_returns[STUB_COUNT];
uint32_t stub_chains[STUB_COUNT];
uint32_t stub_buckets[STUB_BUCKETS];

static uint32_t last_stub;

/* Two threads that race here make two stubs for one call site, and both work. */
uint32_t stub_create(uintptr_t return_address)
{
	uint32_t *bucket = &stub_buckets[(return_address >> STUB_BUCKET_SHIFT) % STUB_BUCKETS];
	uint32_t stub = __atomic_load_n(&last_stub, __ATOMIC_RELAXED);

	do {
		if (stub == STUB_COUNT - 1) {
			pool_report(TROUBLE_STUBS);
			gate_give_up();
			return 0;
		}
	} while (!__atomic_compare_exchange_n(&last_stub, &stub, stub + 1, true, __ATOMIC_RELAXED,
					      __ATOMIC_RELAXED));
	stub++;
	stub_returns[stub] = return_address;
	stub_chains[stub] = __atomic_load_n(bucket, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(bucket, &stub_chains[stub], stub, true,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		continue;
	return stub;
}

void stub_unwrap(uintptr_t *slot)
{
	uintptr_t stub = (*slot - (uintptr_t)stub_arena) >> STUB_SHIFT;

	if (stub >= STUB_COUNT)
		return;
	*slot = stub_returns[stub];
	gate_enter(GATE_OPEN, (uintptr_t)slot, true);
	lane_emit(raw_code(RAW_UNWRAPPED, 0), (uintptr_t)slot, NULL);
}

/* The program may never follow the chain itself, so no step here leaves the thread's stack. */
void stub_unwrap_callers(uintptr_t frame, uint32_t count, uintptr_t sp)
{
	uint64_t low, high;

	thread_stack(&low, &high);
	if (sp < low)
		return;
	for (; count > 0 && frame > sp && frame < high - 2 * sizeof(frame); count--) {
		uintptr_t *record = (uintptr_t *)frame;

		stub_unwrap(&record[1]);
		sp = frame;
		frame = record[0];
	}
}
