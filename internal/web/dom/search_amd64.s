//go:build !purego

#include "textflag.h"

// The last block ends with the text, so it may overlap the one before, which had no match.
//
// func indexAVX2(b *byte, from, to int, byLowBits *[16]byte) int
TEXT ·indexAVX2(SB), NOSPLIT, $0-40
	MOVQ           b+0(FP), SI
	MOVQ           from+8(FP), AX
	MOVQ           to+16(FP), DI
	MOVQ           byLowBits+24(FP), BX
	VBROADCASTI128 (BX), Y2
	SUBQ           $64, DI

loop:
	VMOVDQU   (SI)(AX*1), Y0
	VMOVDQU   32(SI)(AX*1), Y1
	VPSHUFB   Y0, Y2, Y3
	VPSHUFB   Y1, Y2, Y4
	VPCMPEQB  Y0, Y3, Y3
	VPCMPEQB  Y1, Y4, Y4
	VPMOVMSKB Y3, CX
	VPMOVMSKB Y4, DX
	SHLQ      $32, DX
	ORQ       DX, CX
	JNZ       found
	CMPQ      AX, DI
	JEQ       none
	ADDQ      $64, AX
	CMPQ      AX, DI
	CMOVQGT   DI, AX
	JMP       loop

none:
	ADDQ $64, AX
	JMP  done

found:
	BSFQ CX, CX
	ADDQ CX, AX

done:
	VZEROUPPER
	MOVQ AX, ret+32(FP)
	RET

// It reads up to 64 bytes before from.
//
// func lastOfAVX2(b *byte, from, to int, one, other byte) int
TEXT ·lastOfAVX2(SB), NOSPLIT, $0-40
	MOVQ         b+0(FP), SI
	MOVQ         from+8(FP), DI
	MOVQ         to+16(FP), AX
	VPBROADCASTB one+24(FP), Y2
	VPBROADCASTB other+25(FP), Y5
	MOVQ         $-1, BX

loop:
	SUBQ      $64, AX
	VMOVDQU   (SI)(AX*1), Y0
	VMOVDQU   32(SI)(AX*1), Y1
	VPCMPEQB  Y0, Y2, Y3
	VPCMPEQB  Y0, Y5, Y0
	VPCMPEQB  Y1, Y2, Y4
	VPCMPEQB  Y1, Y5, Y1
	VPOR      Y0, Y3, Y3
	VPOR      Y1, Y4, Y4
	VPMOVMSKB Y3, CX
	VPMOVMSKB Y4, DX
	SHLQ      $32, DX
	ORQ       DX, CX
	JNZ       found
	CMPQ      AX, DI
	JGT       loop
	JMP       done

found:
	BSRQ    CX, CX
	ADDQ    CX, AX
	CMPQ    AX, DI
	CMOVQGE AX, BX

done:
	VZEROUPPER
	MOVQ BX, ret+32(FP)
	RET
