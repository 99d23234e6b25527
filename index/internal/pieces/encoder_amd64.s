#include "go_asm.h"
#include "textflag.h"

DATA counting<>+0(SB)/8, $0x0706050403020100
DATA counting<>+8(SB)/8, $0x0F0E0D0C0B0A0908
DATA counting<>+16(SB)/8, $0x1716151413121110
DATA counting<>+24(SB)/8, $0x1F1E1D1C1B1A1918
DATA counting<>+32(SB)/8, $0x2726252423222120
DATA counting<>+40(SB)/8, $0x2F2E2D2C2B2A2928
DATA counting<>+48(SB)/8, $0x3736353433323130
DATA counting<>+56(SB)/8, $0x3F3E3D3C3B3A3938
GLOBL counting<>(SB), RODATA|NOPTR, $64

// The lanes of two vectors, taken in turn.
DATA inTurn<>+0(SB)/8, $0x0B030A0209010800
DATA inTurn<>+8(SB)/8, $0x0F070E060D050C04
GLOBL inTurn<>(SB), RODATA|NOPTR, $16

#define BYTES(value, to) MOVL $value, AX; VPBROADCASTB AX, to
#define LANES(value, to) MOVQ $value, AX; VPBROADCASTQ AX, to

// SPREAD sets, in DX, each of the bits that lie up to this far above a set one.
#define SPREAD(by) MOVQ DX, AX; SHLQ $by, AX; ORQ AX, DX

// func cutAVX512(batch *piece, enough int, text []byte) (count, read int)
TEXT ·cutAVX512(SB), NOSPLIT, $0-56
	MOVQ batch+0(FP), DI
	MOVQ text_base+16(FP), SI
	XORQ R8, R8 // count
	XORQ R9, R9 // read
	VMOVDQU64 counting<>(SB), Z16
	BYTES(0x30, Z17)
	BYTES(0xE0, Z18)
	BYTES(1, Z19)
	BYTES(8, Z20)
	BYTES(7, Z21)
	VPANDQ  Z16, Z21, Z22 // each byte's place in its lane
	VPSRLW  $3, Z16, Z23
	VPANDQ  Z23, Z21, Z23 // each byte's lane

window:
	MOVQ    text_len+24(FP), CX
	SUBQ    R9, CX
	JEQ     done
	CMPQ    R8, enough+8(FP)
	JGE     done
	MOVL    $64, AX
	CMPQ    CX, AX
	CMOVQGT AX, CX
	MOVQ    $-1, AX
	BZHIQ   CX, AX, R10 // the bytes of the text
	KMOVQ   R10, K1
	PREFETCHT0 1024(SI)(R9*1) // The next texts follow this one, and a masked load does not prompt the processor to fetch them.
	VMOVDQU8.Z (SI)(R9*1), K1, Z0
	VPCMPUB $1, Z17, Z0, K2
	VPCMPUB $5, Z18, Z0, K3
	KMOVQ   K2, BX
	KMOVQ   K3, CX  // the first bytes of characters
	ORQ     CX, BX  // the bytes that go on no piece
	LEAQ    (CX)(CX*1), AX
	LEAQ    (AX)(AX*1), DX
	ORQ     DX, AX
	TESTQ   AX, BX
	JNE     done
	SHLQ    $3, CX
	ORQ     CX, BX
	ORQ     $1, BX  // the starts of pieces

	// A piece also starts maxSize bytes after another, if none does before.
split:
	MOVQ  BX, DX
	SPREAD(1)
	SPREAD(2)
	SPREAD(4)
	LEAQ  (DX)(DX*1), AX
	ANDNQ AX, DX, AX
	ORQ   AX, BX
	SHLQ  $8, AX
	ANDNQ AX, DX, AX
	JNE   split

	// The last start only ends the piece before it.
	LEAQ    1(R10)(R10*1), R10
	ANDQ    R10, BX
	KMOVQ   BX, K1
	VPCOMPRESSB.Z Z16, K1, Z1
	BSRQ    BX, AX
	POPCNTQ BX, CX
	DECQ    CX
	LEAQ    (DI)(R8*8), DX
	ADDQ    CX, R8
	ADDQ    AX, R9
	VMOVDQA64 Z23, Z2

eight:
	VPERMB   Z1, Z2, Z3
	VPADDB   Z19, Z2, Z4
	VPERMB   Z1, Z4, Z4
	VPADDB   Z22, Z3, Z3
	VPCMPUB  $1, Z4, Z3, K1
	VPERMB.Z Z0, Z3, K1, Z3
	VMOVDQU64 Z3, (DX)
	VPADDB   Z20, Z2, Z2
	ADDQ     $64, DX
	SUBQ     $8, CX
	JGT      eight
	JMP      window

done:
	MOVQ R8, count+40(FP)
	MOVQ R9, read+48(FP)
	VZEROUPPER
	RET

// EMIT writes the wanted bytes of four pieces' heads and literals.
#define EMIT(order) \
	VMOVDQA64   order, Z8      \
	VMOVDQA64   order, Z9      \
	VPERMI2Q    Z0, Z4, Z8     \
	VPERMI2Q    Z7, Z6, Z9     \
	VPMOVB2M    Z9, K2         \
	VPCOMPRESSB.Z Z8, K2, Z9   \
	VMOVDQU64   Z9, (DI)       \
	KMOVQ       K2, AX         \
	POPCNTQ     AX, AX         \
	ADDQ        AX, DI

// func codesAVX512(dst []byte, batch []piece, slots *uint64) (written int)
TEXT ·codesAVX512(SB), NOSPLIT, $0-64
	MOVQ dst_base+0(FP), DI
	MOVQ batch_base+24(FP), SI
	MOVQ batch_len+32(FP), CX
	MOVQ slots+48(FP), R8
	LANES(0x9E3779B97F4A7C15, Z16)
	LANES(0xFFFF, Z17)
	LANES(0xFF, Z18)
	LANES(const_longCode, Z19)
	LANES((1<<const_slotBits), Z20)
	LANES((const_firstLiteral+const_maxSize-1), Z22)
	LANES(1, Z23)
	LANES(-1, Z24)
	VPMOVZXBQ inTurn<>+0(SB), Z25
	VPMOVZXBQ inTurn<>+8(SB), Z26
	VPBROADCASTQ CX, Z27
	VPMOVZXBQ counting<>(SB), Z28
	LANES(8, Z29)

eight:
	VPCMPUQ     $1, Z27, Z28, K1 // the lanes that have a piece
	VMOVDQU64.Z (SI), K1, Z0
	VPMULLQ     Z16, Z0, Z1
	VPSRLQ      $(64-const_slotBits), Z1, Z2
	VPSLLQ      $const_slotBits, Z1, Z1
	KXNORB      K0, K0, K2
	VPXORQ      Z4, Z4, Z4
	VPGATHERQQ  (R8)(Z2*8), K2, Z4
	VPTESTMQ    Z4, Z4, K1, K2
	VPXORQ      Z1, Z4, Z4
	VPCMPUQ     $1, Z20, Z4, K2, K2 // the pieces of the table
	KANDNB      K1, K2, K3          // the literals
	VPTESTMQ    Z19, Z4, K2, K4     // the codes of two bytes

	// Z4 gets each head, which is a code or a literal's length. Z6 and Z7 get the bytes wanted of it and of the piece.
	VPORQ       Z23, Z0, Z5
	VPLZCNTQ    Z5, Z5
	VPSRLQ      $3, Z5, Z5
	VPSUBQ      Z5, Z22, K3, Z4
	VPSLLQ      $3, Z5, Z5
	VPSRLVQ.Z   Z5, Z24, K3, Z7
	VMOVDQA64.Z Z18, K1, Z6
	VMOVDQA64   Z17, K4, Z6
	EMIT(Z25)
	EMIT(Z26)
	VPADDQ      Z29, Z28, Z28
	ADDQ        $64, SI
	SUBQ        $8, CX
	JGT         eight

	SUBQ dst_base+0(FP), DI
	MOVQ DI, written+56(FP)
	VZEROUPPER
	RET
