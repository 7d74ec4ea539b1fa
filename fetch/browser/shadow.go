package browser

// shadowFunctions are for the scripts that read a page.
//
// shadowRoots returns the open shadow roots, nested ones too.
//
// flatDocument returns a copy of the document as the browser shows it, which the standards
// call the flat tree: a host holds its shadow tree, and a slot gives way to the nodes that
// are assigned to it. The copy has no window, so nothing in it runs or loads. Each
// element is added to pairs, with its copy.
const shadowFunctions = `
	function shadowRoots() {
		const trees = [document];
		for (const tree of trees) {
			for (const e of tree.querySelectorAll("*")) if (e.shadowRoot) trees.push(e.shadowRoot);
		}
		return trees.slice(1);
	}
	function isShadowSlot(node) {
		return node instanceof HTMLSlotElement && node.getRootNode() instanceof ShadowRoot;
	}
	function flatChildren(node) {
		const children = [...(node.shadowRoot ?? node).childNodes];
		if (node.shadowRoot) {
			// These are never shown, so a host needs no slot for them. They often hold data.
			children.push(...[...node.children].filter(e => !e.assignedSlot && e.matches("script, meta, link, template")));
		}
		return children.flatMap(child => isShadowSlot(child) ? child.assignedNodes({flatten: true}) : child);
	}
	function flatDocument(pairs = []) {
		const flat = document.implementation.createHTMLDocument();
		flat.replaceChild(flat.importNode(document.documentElement), flat.documentElement);
		const hosts = [];
		pairs.push([document.documentElement, flat.documentElement]);
		for (const [node, copy] of pairs) {
			if (node.shadowRoot) hosts.push(copy);
			for (const child of flatChildren(node)) {
				if (child.localName == "noscript" || child.localName == "base" && child.getRootNode() != document) continue;
				const childCopy = copy.appendChild(flat.importNode(child, child instanceof HTMLTemplateElement));
				if (child.nodeType == Node.ELEMENT_NODE) pairs.push([child, childCopy]);
			}
		}
		// HTML's parser ends a <p> at a <div>, and an <a> at another, which would move them out
		// of their host. It does not look past an <applet>, which means nothing else.
		const endedBy = {
			p: "address, article, aside, blockquote, center, dd, details, dialog, div, dl, dt, fieldset, figcaption, figure, footer, form, " +
				"h1, h2, h3, h4, h5, h6, header, hgroup, hr, li, main, menu, nav, ol, p, pre, search, section, summary, table, ul",
			a: "a", button: "button",
		};
		for (const host of hosts) {
			if (Object.entries(endedBy).some(([outer, inner]) => host.closest(outer) && host.querySelector(inner))) {
				const barrier = flat.createElement("applet");
				while (host.firstChild) barrier.append(host.firstChild);
				host.append(barrier);
			}
		}
		return flat;
	}`
