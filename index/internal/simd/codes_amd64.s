#include "go_asm.h"
#include "textflag.h"

// ADD_PRODUCTS adds sixteen products of the query in Y4 with the bytes at row to the lanes of sum.
#define ADD_PRODUCTS(row, sum) VPMOVSXBW row, Y5; VPMADDWD Y4, Y5, Y5; VPADDD Y5, sum, sum

TEXT ·dotsAVX2(SB), NOSPLIT, $0-40
	MOVQ dst+0(FP), DI
	MOVQ fours+8(FP), BX
	MOVQ width+24(FP), DX
	MOVQ rows+32(FP), SI
	LEAQ (DX)(DX*2), R8

four:
	MOVQ  query+16(FP), AX
	LEAQ  (SI)(DX*1), CX   // The end of the first row.
	LEAQ  (SI)(DX*8), R9   // The rows after the next four.
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1
	VPXOR Y2, Y2, Y2
	VPXOR Y3, Y3, Y3

sixteen:
	PREFETCHT0 (R9)
	VMOVDQU    (AX), Y4
	ADD_PRODUCTS((SI), Y0)
	ADD_PRODUCTS((SI)(DX*1), Y1)
	ADD_PRODUCTS((SI)(DX*2), Y2)
	ADD_PRODUCTS((SI)(R8*1), Y3)
	ADDQ       $64, R9
	ADDQ       $32, AX
	ADDQ       $16, SI
	CMPQ       SI, CX
	JCS        sixteen

	VPHADDD      Y1, Y0, Y0
	VPHADDD      Y3, Y2, Y2
	VPHADDD      Y2, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPADDD       X1, X0, X0
	VMOVDQU      X0, (DI)
	ADDQ         $16, DI
	ADDQ         R8, SI
	DECQ         BX
	JNZ          four
	VZEROUPPER
	RET

// Bit 0 of each byte in the lower half, and bit 1 in the upper.
DATA firstBits<>+0(SB)/8, $0x0101010101010101
DATA firstBits<>+8(SB)/8, $0x0101010101010101
DATA firstBits<>+16(SB)/8, $0x0202020202020202
DATA firstBits<>+24(SB)/8, $0x0202020202020202
GLOBL firstBits<>(SB), RODATA|NOPTR, $32

// CHOOSE puts in y those of 32 weights whose bits, under mask, are set in Y0.
#define CHOOSE(weights, mask, y) VPAND mask, Y0, y; VMOVDQU weights, Y5; VPSIGNB y, Y5, y

// How many slots ahead a record is prefetched.
#define AHEAD 64

TEXT ·sumsAVX2(SB), NOSPLIT, $0-72
	MOVQ     dst+0(FP), DI
	MOVQ     groups+24(FP), R12
	SHLQ     $4, R12                // The bytes of a code.
	MOVQ     records+32(FP), R8
	MOVQ     size+40(FP), R9
	MOVQ     lastRecord+48(FP), R10
	MOVQ     slots+56(FP), R11
	MOVQ     lastSlot+64(FP), R13
	VMOVDQU  firstBits<>(SB), Y8
	VPSLLW   $2, Y8, Y9
	VPSLLW   $4, Y8, Y10
	VPCMPEQB Y11, Y11, Y11
	VPABSW   Y11, Y12               // Ones of 16 bits.
	VPABSB   Y11, Y11               // Ones of 8 bits.
	XORQ     BX, BX

record:
	LEAQ    AHEAD(BX), DX
	CMPQ    DX, R13
	CMOVQHI R13, DX
	MOVL    (R11)(DX*4), DX
	IMULQ   R9, DX
	ADDQ    R8, DX
	MOVL    (R11)(BX*4), SI
	CMPQ    SI, R10
	CMOVQHI R10, SI
	IMULQ   R9, SI
	ADDQ    R8, SI
	MOVQ    weights+16(FP), AX
	XORQ    CX, CX
	VPXOR   Y6, Y6, Y6

group:
	PREFETCHT0     (DX)(CX*1)
	VBROADCASTI128 (SI)(CX*1), Y0
	CHOOSE((AX), Y8, Y1)
	CHOOSE(32(AX), Y9, Y2)
	CHOOSE(64(AX), Y10, Y3)
	VPSRLW         $2, Y0, Y0     // Bit 7 would make a byte negative.
	CHOOSE(96(AX), Y10, Y4)
	VPADDB         Y2, Y1, Y1
	VPADDB         Y4, Y3, Y3
	VPADDB         Y3, Y1, Y1
	VPMADDUBSW     Y1, Y11, Y1
	VPADDW         Y1, Y6, Y6
	ADDQ           $128, AX
	ADDQ           $16, CX
	CMPQ           CX, R12
	JCS            group

	VPMADDWD     Y12, Y6, Y6
	VEXTRACTI128 $1, Y6, X1
	VPADDD       X1, X6, X6
	VPSHUFD      $0x4e, X6, X1
	VPADDD       X1, X6, X6
	VPSHUFD      $0xb1, X6, X1
	VPADDD       X1, X6, X6
	VMOVD        X6, (DI)(BX*4)
	INCQ         BX
	CMPQ         BX, count+8(FP)
	JLT          record
	VZEROUPPER
	RET

// Bits 0 to 3, each in every byte of a quarter.
DATA lowBits<>+0(SB)/8, $0x0101010101010101
DATA lowBits<>+8(SB)/8, $0x0101010101010101
DATA lowBits<>+16(SB)/8, $0x0202020202020202
DATA lowBits<>+24(SB)/8, $0x0202020202020202
DATA lowBits<>+32(SB)/8, $0x0404040404040404
DATA lowBits<>+40(SB)/8, $0x0404040404040404
DATA lowBits<>+48(SB)/8, $0x0808080808080808
DATA lowBits<>+56(SB)/8, $0x0808080808080808
GLOBL lowBits<>(SB), RODATA|NOPTR, $64

// RECORD puts in r the address of the record of the slot at an offset from R11.
#define RECORD(offset, r) MOVL offset(R11), r; CMPQ r, R10; CMOVQHI R10, r; IMULQ R9, r; ADDQ R8, r

// FOUR_RECORDS does that for four slots, into SI, DX, R13 and R14.
#define FOUR_RECORDS(first, second, third, fourth) RECORD(first, SI); RECORD(second, DX); RECORD(third, R13); RECORD(fourth, R14)

// ADD_CHOSEN adds to the lanes of sum the weights, in Z4 and Z5, whose bits are set in a record's group at CX.
#define ADD_CHOSEN(record, sum) \
	VBROADCASTI32X4 (record)(CX*1), Z6; \
	VPTESTMB        Z8, Z6, K1;         \
	VPTESTMB        Z9, Z6, K2;         \
	VMOVDQU8.Z      Z4, K1, Z7;         \
	VPADDB          Z5, Z7, K2, Z7;     \
	VPDPBUSD        Z7, Z11, sum

TEXT ·sumsAVX512(SB), NOSPLIT, $0-72
	MOVQ       dst+0(FP), DI
	MOVQ       fours+8(FP), BX
	MOVQ       groups+24(FP), R12
	SHLQ       $4, R12
	MOVQ       records+32(FP), R8
	MOVQ       size+40(FP), R9
	MOVQ       lastRecord+48(FP), R10
	MOVQ       slots+56(FP), R11
	VMOVDQU64  lowBits<>(SB), Z8
	VPSLLW     $4, Z8, Z9
	VSHUFI64X2 $0, Z8, Z8, Z11        // Ones of 8 bits.

four:
	LEAQ (4*(AHEAD+3))(R11), AX
	CMPQ AX, lastSlot+64(FP)
	JHI  fetched
	FOUR_RECORDS((4*AHEAD), (4*AHEAD+4), (4*AHEAD+8), (4*AHEAD+12))
	XORQ CX, CX

line:
	PREFETCHT0 (SI)(CX*1)
	PREFETCHT0 (DX)(CX*1)
	PREFETCHT0 (R13)(CX*1)
	PREFETCHT0 (R14)(CX*1)
	ADDQ       $64, CX
	CMPQ       CX, R9
	JCS        line

fetched:
	FOUR_RECORDS(0, 4, 8, 12)
	MOVQ  weights+16(FP), AX
	XORQ  CX, CX
	VPXOR X0, X0, X0
	VPXOR X1, X1, X1
	VPXOR X2, X2, X2
	VPXOR X3, X3, X3

group:
	VMOVDQU64 (AX), Z4
	VMOVDQU64 64(AX), Z5
	ADD_CHOSEN(SI, Z0)
	ADD_CHOSEN(DX, Z1)
	ADD_CHOSEN(R13, Z2)
	ADD_CHOSEN(R14, Z3)
	ADDQ      $128, AX
	ADDQ      $16, CX
	CMPQ      CX, R12
	JCS       group

	// A lane is at most 8 × MaxWeight × MaxGroups, which fits 16 bits. Adding pairs twice leaves
	// one lane for each record in each quarter.
	VPACKSSDW     Z1, Z0, Z0
	VPACKSSDW     Z3, Z2, Z2
	VPSRLW        $8, Z11, Z6
	VPMADDWD      Z6, Z0, Z0
	VPMADDWD      Z6, Z2, Z2
	VSHUFPS       $0x88, Z2, Z0, Z1
	VSHUFPS       $0xdd, Z2, Z0, Z3
	VPADDD        Z3, Z1, Z0
	VEXTRACTI64X4 $1, Z0, Y1
	VPADDD        Y1, Y0, Y0
	VEXTRACTI128  $1, Y0, X1
	VPADDD        X1, X0, X0
	VMOVDQU       X0, (DI)
	ADDQ          $16, DI
	ADDQ          $16, R11
	DECQ          BX
	JNZ           four
	VZEROUPPER
	RET

// TWO_FACTORS puts the factors of the slot at an offset from R11 in x, and those of the fourth after it in the upper half of y.
#define TWO_FACTORS(offset, x, y) RECORD(offset, AX); RECORD((offset+16), DX); VMOVUPS (AX), x; VINSERTF128 $1, (DX), y, y

TEXT ·estimatesAVX2(SB), NOSPLIT, $0-88
	MOVQ         dst+0(FP), DI
	MOVQ         sums+8(FP), SI
	MOVQ         slots+16(FP), R11
	MOVQ         factors+32(FP), R8
	MOVQ         size+40(FP), R9
	MOVQ         lastRecord+48(FP), R10
	MOVQ         cosines+56(FP), R12
	MOVL         lastCluster+64(FP), AX
	VMOVD        AX, X8
	VPBROADCASTD X8, Y8
	MOVQ         s+72(FP), AX
	VBROADCASTSS Scales_Step(AX), Y9
	VPBROADCASTD Scales_Sum(AX), Y10
	VBROADCASTSS Scales_Margin(AX), Y11
	VBROADCASTSS Scales_Bar(AX), Y12
	XORL         CX, CX
	XORL         BX, BX

eight:
	TWO_FACTORS(0, X0, Y0)
	TWO_FACTORS(4, X1, Y1)
	TWO_FACTORS(8, X2, Y2)
	TWO_FACTORS(12, X3, Y3)
	VUNPCKLPS  Y1, Y0, Y4
	VUNPCKLPS  Y3, Y2, Y5
	VUNPCKHPS  Y1, Y0, Y0
	VUNPCKHPS  Y3, Y2, Y2
	VUNPCKLPD  Y2, Y0, Y2         // The clusters.
	VUNPCKLPD  Y5, Y4, Y0         // Along.
	VUNPCKHPD  Y5, Y4, Y1         // Across.
	VPMINUD    Y8, Y2, Y2
	VPCMPEQD   Y3, Y3, Y3
	VPXOR      Y4, Y4, Y4
	VGATHERDPS Y3, (R12)(Y2*4), Y4
	VMULPS     Y4, Y0, Y0
	VMOVDQU    (SI)(CX*4), Y2
	VPADDD     Y2, Y2, Y2
	VPSUBD     Y10, Y2, Y2
	VCVTDQ2PS  Y2, Y2
	VMULPS     Y9, Y2, Y2
	VMULPS     Y1, Y2, Y2
	VADDPS     Y2, Y0, Y0
	VMOVUPS    Y0, (DI)(CX*4)
	VMULPS     Y11, Y1, Y1
	VADDPS     Y1, Y0, Y0
	VCMPPS     $0x1d, Y12, Y0, Y0 // At least.
	VMOVMSKPS  Y0, AX
	SHLQ       CX, AX
	ORQ        AX, BX
	ADDQ       $32, R11
	ADDQ       $8, CX
	CMPQ       CX, count+24(FP)
	JLT        eight
	MOVQ       BX, ret+80(FP)
	VZEROUPPER
	RET
