package dom

import (
	"bytes"
	"strings"
)

// This file has the builder's rules for inline SVG that is well formed and holds no HTML.

const htmlInSVG = "HTML in an <svg>"

// The names that have capitals in SVG, by their lower case.
var (
	svgElements = byLowerCase(`altGlyph altGlyphDef altGlyphItem animateColor animateMotion animateTransform clipPath feBlend
		feColorMatrix feComponentTransfer feComposite feConvolveMatrix feDiffuseLighting feDisplacementMap feDistantLight feFlood
		feFuncA feFuncB feFuncG feFuncR feGaussianBlur feImage feMerge feMergeNode feMorphology feOffset fePointLight
		feSpecularLighting feSpotLight feTile feTurbulence foreignObject glyphRef linearGradient radialGradient textPath`)
	svgAttributes = byLowerCase(`attributeName attributeType baseFrequency baseProfile calcMode clipPathUnits diffuseConstant
		edgeMode filterUnits glyphRef gradientTransform gradientUnits kernelMatrix kernelUnitLength keyPoints keySplines keyTimes
		lengthAdjust limitingConeAngle markerHeight markerUnits markerWidth maskContentUnits maskUnits numOctaves pathLength
		patternContentUnits patternTransform patternUnits pointsAtX pointsAtY pointsAtZ preserveAlpha preserveAspectRatio
		primitiveUnits refX refY repeatCount repeatDur requiredExtensions requiredFeatures specularConstant specularExponent
		spreadMethod startOffset stdDeviation stitchTiles surfaceScale systemLanguage tableValues targetX targetY textLength
		viewBox viewTarget xChannelSelector yChannelSelector zoomAndPan`)
	// These are split into a namespace and a name.
	namespaced = byLowerCase(`xlink:actuate xlink:arcrole xlink:href xlink:role xlink:show xlink:title xlink:type
		xml:lang xml:space xmlns:xlink`)
)

func byLowerCase(names string) map[string]string {
	all := map[string]string{}
	for name := range strings.FieldsSeq(names) {
		all[strings.ToLower(name)] = name
	}
	return all
}

func (b *builder) startInSVG(t *tag) {
	parent := b.tree.rawName(b.nodes[b.open.current().node].span)
	if t.traits&notSVG != 0 || equalFold(parent, "foreignobject") || equalFold(parent, "title") || equalFold(parent, "desc") {
		b.decline(htmlInSVG)
		return
	}
	b.insertSVG(t)
}

func (b *builder) insertSVG(t *tag) {
	// html.Parse takes the "/" that ends an unquoted value as closing the tag, if it drops that attribute.
	if !t.selfClosing && b.in.page[b.in.at-len("/>")] == '/' {
		b.decline(`a value that ends in "/" in an <svg>`)
	}
	o := b.insert(t)
	o.mode, b.nodes[o.node].inSVG = inSVG, true
	if t.selfClosing {
		b.open.pop()
	}
}

func (b *builder) endInSVG(t *tag) {
	name := b.tree.rawName(t.span)
	for i := len(b.open) - 1; b.open[i].mode == inSVG; i-- {
		if bytes.EqualFold(b.tree.rawName(b.nodes[b.open[i].node].span), name) {
			b.open.close(i)
			return
		}
	}
	b.decline(htmlInSVG)
}
