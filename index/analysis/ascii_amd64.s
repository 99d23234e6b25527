#include "textflag.h"

// Every amd64 processor has SSE2. It compares only signed bytes, so a range is first moved to the lowest of those.
#define BYTES(name, value) \
	DATA  name<>+0(SB)/8, $((value)*0x0101010101010101) \
	DATA  name<>+8(SB)/8, $((value)*0x0101010101010101) \
	GLOBL name<>(SB), RODATA|NOPTR, $16

BYTES(smallMove, 0x80-0x61)
BYTES(capitalMove, 0x80-0x41)
BYTES(letterEnd, 0x80+26)
BYTES(digitMove, 0x80-0x30)
BYTES(digitEnd, 0x80+10)
BYTES(caseBit, 0x20)

// WITHIN sets the bytes of to where X0 is in a range.
#define WITHIN(move, end, to) \
	MOVOU   move<>(SB), X7 \
	PADDB   X0, X7         \
	MOVOU   end<>(SB), to  \
	PCMPGTB X7, to

#define CLASSIFY(at) \
	MOVOU    at(SI), X0              \
	WITHIN(smallMove, letterEnd, X1) \
	WITHIN(digitMove, digitEnd, X2)  \
	POR      X2, X1                  \
	PMOVMSKB X1, CX                  \
	PMOVMSKB X0, DX                  \
	SHLQ     $at, CX                 \
	SHLQ     $at, DX                 \
	ORQ      CX, AX                  \
	ORQ      DX, BX

// func classify(window *[windowSize]byte) (alphanumeric, other uint64)
TEXT ·classify(SB), NOSPLIT, $0-24
	MOVQ window+0(FP), SI
	XORQ AX, AX
	XORQ BX, BX
	CLASSIFY(0)
	CLASSIFY(16)
	CLASSIFY(32)
	CLASSIFY(48)
	MOVQ AX, alphanumeric+8(FP)
	MOVQ BX, other+16(FP)
	RET

// func lowerBlocks(dst, src []byte) int
TEXT ·lowerBlocks(SB), NOSPLIT, $0-56
	MOVQ  dst_base+0(FP), DI
	MOVQ  src_base+24(FP), SI
	MOVQ  src_len+32(FP), CX
	MOVOU caseBit<>(SB), X3
	XORQ  AX, AX
	SUBQ  $16, CX // where the last block starts, which may overlap the one before
	JLT   done

block:
	MOVQ     AX, BX
	CMPQ     BX, CX
	CMOVQGT  CX, BX
	MOVOU    (SI)(BX*1), X0
	PMOVMSKB X0, DX
	TESTL    DX, DX
	JNE      done
	WITHIN(capitalMove, letterEnd, X1)
	PAND     X3, X1
	POR      X0, X1
	MOVOU    X1, (DI)(BX*1)
	LEAQ     16(BX), AX
	CMPQ     BX, CX
	JLT      block

done:
	MOVQ AX, ret+48(FP)
	RET
