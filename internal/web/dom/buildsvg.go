package dom

import (
	"strings"

	"golang.org/x/net/html/atom"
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
	if parent := b.current().node.Data; t.traits&notSVG != 0 || parent == "foreignObject" || parent == "title" || parent == "desc" {
		b.decline(htmlInSVG)
		return
	}
	if name, ok := svgElements[t.name]; ok {
		t.name, t.atom = name, atom.Lookup([]byte(name))
	}
	b.insertSVG(t)
}

func (b *builder) insertSVG(t *tag) {
	if t.repeats && b.page[b.at-len("/>")] == '/' && !t.selfClosing { // html.Parse takes that value's last "/" as closing the tag
		b.decline("an attribute twice in an <svg>")
	}
	for i := range t.attrs {
		a := &t.attrs[i]
		if name, ok := svgAttributes[a.Key]; ok {
			a.Key = name
		} else if namespaced[a.Key] != "" {
			a.Namespace, a.Key, _ = strings.Cut(a.Key, ":")
		}
	}
	o := b.insert(t)
	if o.mode, o.node.Namespace = inSVG, "svg"; t.selfClosing {
		b.pop()
	}
}

func (b *builder) endInSVG(t *tag) {
	for i := len(b.open) - 1; b.open[i].mode == inSVG; i-- {
		if strings.EqualFold(b.open[i].node.Data, t.name) {
			b.close(i)
			return
		}
	}
	b.decline(htmlInSVG)
}
