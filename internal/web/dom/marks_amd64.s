//go:build !purego

#include "textflag.h"

#define EACH(c, x, y) \
	MOVL         $c, CX \
	VMOVD        CX, x  \
	VPBROADCASTB x, y

// func setMarksAVX2(blocks []byte, opens, stops, quotes *byte)
TEXT ·setMarksAVX2(SB), NOSPLIT, $0-48
	MOVQ blocks_base+0(FP), SI
	MOVQ blocks_len+8(FP), DI
	MOVQ opens+24(FP), R8
	MOVQ stops+32(FP), R9
	MOVQ quotes+40(FP), R10
	EACH(0x3C, X10, Y10)
	EACH(0x3D, X11, Y11)
	EACH(0x3E, X12, Y12)
	EACH(0x22, X13, Y13)
	ADDQ SI, DI
	XORL AX, AX

loop:
	CMPQ      SI, DI
	JEQ       done
	VMOVDQU   (SI), Y0
	VPCMPEQB  Y0, Y10, Y1
	VPCMPEQB  Y0, Y11, Y2
	VPCMPEQB  Y0, Y12, Y3
	VPCMPEQB  Y0, Y13, Y4
	VPOR      Y2, Y3, Y2
	VPMOVMSKB Y1, BX
	VPMOVMSKB Y2, CX
	VPMOVMSKB Y4, DX
	MOVL      BX, (R8)(AX*4)
	MOVL      CX, (R9)(AX*4)
	MOVL      DX, (R10)(AX*4)
	ADDQ      $32, SI
	INCQ      AX
	JMP       loop

done:
	VZEROUPPER
	RET
