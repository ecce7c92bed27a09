/*
 * Finds an instruction's length, where it goes and what it refers to. Whole programs pass through
 * here, which a full disassembler is too slow for.
 */
#include "encoding.h"

#define LONGEST_INSTRUCTION 15

/*
 * What follows each opcode:
 *   .  nothing              M  ModRM                 p  it is a prefix
 *   b  8 bits               B  ModRM and 8 bits      r  it is a REX prefix
 *   z  16 or 32 bits        Z  ModRM and the same    V  it is a VEX or EVEX prefix
 *   w, e, d  16, 24, 32     W, D  ModRM and 16, 32   E  it escapes to another map
 *   v  16, 32 or 64 bits    g, G  B or Z for test, else M
 *   o  an address           -  it is invalid
 */
static const char one_byte_shapes[] = "MMMMbz--MMMMbz-E"
				      "MMMMbz--MMMMbz--"
				      "MMMMbzp-MMMMbzp-"
				      "MMMMbzp-MMMMbzp-"
				      "rrrrrrrrrrrrrrrr"
				      "................"
				      "--VMppppzZbB...."
				      "bbbbbbbbbbbbbbbb"
				      "BZ-BMMMMMMMMMMMM"
				      "..........-....."
				      "oooo....bz......"
				      "bbbbbbbbvvvvvvvv"
				      "BBw.VVBZe.w..b-."
				      "MMMM---.MMMMMMMM"
				      "bbbbbbbbdd-b...."
				      "p.pp..gG......MM";

static const char two_byte_shapes[] = "MMMM-.....-.-M.B"
				      "MMMMMMMMMMMMMMMM"
				      "--------MMMMMMMM"
				      "......-.E-E-----"
				      "MMMMMMMMMMMMMMMM"
				      "MMMMMMMMMMMMMMMM"
				      "MMMMMMMMMMMMMMMM"
				      "BBBBMMM.WM--MMMM"
				      "dddddddddddddddd"
				      "MMMMMMMMMMMMMMMM"
				      "...MBMMM...MBMMM"
				      "MMMMMMMMMMBMMMMM"
				      "MMBMBBBM........"
				      "MMMMMMMMMMMMMMMM"
				      "MMMMMMMMMMMMMMMM"
				      "MMMMMMMMMMMMMMMM";

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8
};

struct decoder {
	const uint8_t *bytes;
	unsigned int used;
	uint8_t rex;
	bool narrow_operand;
	bool narrow_address;
	bool repeated;
	bool segmented;
	bool scaled_displacement;
	bool relative; /* to the instruction pointer */
	bool baseless;
};

static void read_prefixes(struct decoder *decoder, struct encoding *encoding)
{
	for (; decoder->used < LONGEST_INSTRUCTION; decoder->used++) {
		uint8_t byte = decoder->bytes[decoder->used];
		char shape = one_byte_shapes[byte];

		if (shape == 'r') {
			decoder->rex = byte;
			continue;
		}
		if (shape != 'p')
			return;
		decoder->rex = 0;
		decoder->narrow_operand |= byte == 0x66;
		decoder->narrow_address |= byte == OP_ADDRESS_SIZE;
		decoder->repeated |= byte == 0xf3;
		decoder->segmented |= byte == 0x64 || byte == 0x65;
		encoding->locked |= byte == 0xf0;
	}
}

/* Reads the rest of a VEX, EVEX or XOP prefix, and the opcode after it. */
static char read_vector_opcode(struct decoder *decoder, uint8_t prefix, struct encoding *encoding)
{
	/* By map. The first has the immediates of the two-byte map. */
	static const char shapes[32] = "-MMB-MM-BMD---------------------";
	uint8_t first = decoder->bytes[decoder->used];
	unsigned int map = prefix == 0xc5 ? 1 : prefix == 0x62 ? first & 7 : first & 31;
	uint8_t opcode;

	decoder->rex = (uint8_t)~first >> 5 & (prefix == 0xc5 ? REX_R : REX_R | REX_X | REX_B);
	decoder->scaled_displacement = prefix == 0x62;
	decoder->used += prefix == 0xc5 ? 1 : prefix == 0x62 ? 3 : 2;
	opcode = decoder->bytes[decoder->used++];
	encoding->opcode = MAP_VECTOR | opcode;
	if (map == 1 && (opcode == 0x77 || two_byte_shapes[opcode] == 'B'))
		return two_byte_shapes[opcode];
	return shapes[map];
}

static char read_opcode(struct decoder *decoder, struct encoding *encoding)
{
	uint8_t byte = decoder->bytes[decoder->used++];
	char shape = one_byte_shapes[byte];

	encoding->opcode = byte;
	if (shape == 'V' || (byte == OP_POP_MEMORY && (decoder->bytes[decoder->used] & 31) >= 8))
		return read_vector_opcode(decoder, byte, encoding);
	if (shape != 'E')
		return shape;

	byte = decoder->bytes[decoder->used++];
	encoding->opcode = MAP_0F | byte;
	if (two_byte_shapes[byte] != 'E')
		return two_byte_shapes[byte];
	encoding->opcode = (byte == 0x38 ? MAP_0F38 : MAP_0F3A) | decoder->bytes[decoder->used++];
	return byte == 0x38 ? 'M' : 'B';
}

static void read_modrm(struct decoder *decoder, struct encoding *encoding)
{
	uint8_t modrm = decoder->bytes[decoder->used];
	unsigned int mode = modrm >> 6;
	unsigned int base = modrm & 7;
	unsigned int displacement_bytes = mode == 1 ? 1 : mode == 2 ? 4 : 0;
	bool has_sib = mode != 3 && base == RSP;
	bool plain = !decoder->segmented && !(decoder->scaled_displacement && mode == 1);

	encoding->modrm_offset = decoder->used++;
	encoding->reg = (modrm >> 3 & 7) | (decoder->rex & REX_R ? 8 : 0);
	encoding->in_memory = mode != 3;
	if (has_sib) {
		uint8_t sib = decoder->bytes[decoder->used++];

		base = sib & 7;
		plain &= (sib >> 3 & 7) == RSP && !(decoder->rex & REX_X);
	}
	if (mode == 0 && base == RBP) {
		displacement_bytes = 4;
		decoder->relative = !has_sib;
		decoder->baseless = has_sib && !decoder->segmented;
		plain = false;
	}
	encoding->rm = plain ? base | (decoder->rex & REX_B ? 8 : 0) : NO_REGISTER;
	encoding->displacement = read_signed(decoder->bytes + decoder->used, displacement_bytes);
	decoder->used += displacement_bytes;
}

/* Reads what follows the opcode. Returns false if the shape is invalid. */
static bool read_operands(struct decoder *decoder, char shape, struct encoding *encoding)
{
	enum {
		MODRM = 0x10,
		VALID = 0x20,
		NARROWS = 0x40,
		BYTES = 0x0f
	};
	static const uint8_t layouts[128] = {
		['.'] = VALID,
		['b'] = VALID | 1,
		['w'] = VALID | 2,
		['e'] = VALID | 3,
		['d'] = VALID | 4,
		['z'] = VALID | NARROWS | 4,
		['v'] = VALID | NARROWS | 4,
		['o'] = VALID | 8,
		['M'] = VALID | MODRM,
		['B'] = VALID | MODRM | 1,
		['g'] = VALID | MODRM | 1,
		['W'] = VALID | MODRM | 2,
		['D'] = VALID | MODRM | 4,
		['Z'] = VALID | MODRM | NARROWS | 4,
		['G'] = VALID | MODRM | NARROWS | 4,
	};
	uint8_t layout = layouts[(uint8_t)shape];
	unsigned int bytes = layout & BYTES;

	encoding->wide = decoder->rex & REX_W;
	if (layout & MODRM)
		read_modrm(decoder, encoding);
	else
		encoding->rm = (encoding->opcode & 7) | (decoder->rex & REX_B ? 8 : 0);

	if (decoder->narrow_operand && layout & NARROWS && !encoding->wide)
		bytes = 2;
	if (shape == 'v' && encoding->wide)
		bytes = 8;
	if (shape == 'o' && decoder->narrow_address)
		bytes = 4;
	if ((shape == 'g' || shape == 'G') && (encoding->reg & 7) > 1)
		bytes = 0;
	encoding->immediate_bytes = bytes;
	decoder->used += bytes;
	return layout & VALID;
}

static void goes_to(struct instruction *instruction, enum flow flow)
{
	instruction->flow = flow;
	instruction->operand = OPERAND_CODE;
	instruction->target = instruction_end(instruction) + immediate_of(instruction);
	instruction->is_short = instruction->encoding.immediate_bytes == 1;
}

static void holds_constant(struct instruction *instruction)
{
	if (instruction->operand || instruction->encoding.immediate_bytes < 4)
		return;
	instruction->operand = OPERAND_CONSTANT;
	instruction->target = (uint32_t)immediate_of(instruction);
}

static void classify_indirect(struct instruction *instruction)
{
	unsigned int variant = variant_of(instruction);
	struct encoding *encoding = &instruction->encoding;

	if (variant < INDIRECT_CALL || variant >= INDIRECT_PUSH)
		return;
	instruction->flow = variant < INDIRECT_JUMP ? FLOW_CALL : FLOW_JUMP;
	/* The odd ones are far. A moved call pushes before it reads its operand. */
	encoding->tied |= variant & 1;
	if (variant == INDIRECT_CALL && (instruction->bytes[encoding->modrm_offset] & 7) == RSP)
		encoding->tied |=
			!encoding->in_memory ?
				encoding->rm == RSP :
				(instruction->bytes[encoding->modrm_offset + 1] & 7) == RSP;
}

static void classify(const struct decoder *decoder, struct instruction *instruction)
{
	struct encoding *encoding = &instruction->encoding;

	switch (encoding->opcode) {
	case OP_LOOP ... OP_LOOP + 3:
	case OP_BRANCH_8 ... OP_BRANCH_8 + 15:
	case OP_BRANCH ... OP_BRANCH + 15:
		goes_to(instruction, FLOW_BRANCH);
		break;
	case OP_JUMP:
	case OP_JUMP_8:
		goes_to(instruction, FLOW_JUMP);
		break;
	case OP_CALL:
		goes_to(instruction, FLOW_CALL);
		break;
	case OP_INDIRECT:
		classify_indirect(instruction);
		break;
	case OP_RETURN:
	case OP_RETURN_POPPING:
		instruction->flow = FLOW_RETURN;
		break;
	case OP_SET_32:
		if (variant_of(instruction) == 7) { /* xbegin */
			goes_to(instruction, FLOW_BRANCH);
			encoding->tied = true;
		}
		/* fall through */
	case OP_SET ... OP_SET + 7:
	case OP_PUSH_32:
		holds_constant(instruction);
		break;
	case OP_NOP:
		if (!decoder->repeated && !(decoder->rex & REX_B))
			instruction->flow = FLOW_FILLER;
		break;
	case OP_LONG_NOP:
		instruction->flow = FLOW_FILLER;
		instruction->operand = OPERAND_NONE;
		break;
	case OP_ENDBR:
		if (decoder->repeated && instruction->bytes[encoding->modrm_offset] == 0xfa)
			instruction->flow = FLOW_LANDING;
		break;
	case OP_BREAKPOINT:
		instruction->flow = FLOW_FILLER;
		/* fall through */
	case OP_INTERRUPT:
	case OP_SYSCALL: /* a cancellation unwinds from here, which a trampoline has no tables for
			  */
		encoding->tied = true;
		break;
	case OP_HALT:
	case OP_UD1:
	case OP_UD2:
		instruction->flow = FLOW_TRAP;
		break;
	default:
		break;
	}
}

bool arch_decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *result)
{
	struct encoding *encoding = &result->encoding;
	struct decoder decoder = { .bytes = bytes };
	uint8_t padded[2 * LONGEST_INSTRUCTION + 2];

	/* With this much to read, the bounds need checking only once, at the end. */
	if (size < sizeof(padded)) {
		memset(padded, 0, sizeof(padded));
		decoder.bytes = memcpy(padded, bytes, size);
	}
	*result = (struct instruction){ .bytes = bytes, .address = address };
	read_prefixes(&decoder, encoding);
	if (!read_operands(&decoder, read_opcode(&decoder, encoding), encoding) ||
	    decoder.used > size || decoder.used > LONGEST_INSTRUCTION)
		return false;

	result->size = decoder.used;
	if (decoder.relative) {
		result->operand = encoding->opcode == OP_LEA ? OPERAND_ADDRESS : OPERAND_MEMORY;
		result->target = instruction_end(result) + encoding->displacement;
		encoding->tied = decoder.narrow_address;
	} else if (decoder.baseless) {
		result->operand = OPERAND_CONSTANT;
		result->target = (uint32_t)encoding->displacement;
	}
	classify(&decoder, result);
	return true;
}
