package settings

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"cliffproxy/fastproxy"
	"cliffproxy/summarize/models"
)

// takeModels reads the [[models]] entries. An entry may hold settings of the
// fold, changes to the model table, or both.
func (l *Loaded) takeModels(value any, path string) (err error) {
	entries, ok := value.([]any)
	if value != nil && !ok {
		return errors.New("models: write each entry under [[models]], with a match key")
	}
	var overrides []models.Override
	for i, entry := range entries {
		keys, _ := entry.(section)
		override, err := l.takeModel(keys, path)
		if err != nil {
			return fmt.Errorf("[[models]] entry %d: %w", i+1, err)
		}
		if override != (models.Override{Match: override.Match}) {
			overrides = append(overrides, override)
		}
	}
	l.Models, err = models.New(overrides...)
	return err
}

func (l *Loaded) takeModel(keys section, path string) (models.Override, error) {
	own := l.All
	ownTable := tableOf(&own)
	hasSettings := false
	var override models.Override
	var shown []string
	err := eachKey(keys, func(name string, value any) error {
		s := ownTable.find(name)
		if name != "match" && (s == nil || l.Setting(name).Source <= File) {
			shown = append(shown, fmt.Sprintf("%s=%v", name, value))
		}
		if s == nil {
			return takeOverride(&override, name, value)
		}
		if !s.perModel() {
			return errors.New("cannot differ by model; put it above the first table")
		}
		hasSettings = true
		s.Source = l.Setting(name).Source
		return takeKey(s, value, path)
	})
	if err == nil && override.Match == "" {
		err = errors.New(`add match = "PATTERN"`)
	}
	l.show("models."+override.Match, strings.Join(shown, " "), path)
	if hasSettings {
		l.PerModel = append(l.PerModel, fastproxy.ModelSettings{Match: override.Match, Settings: own.Summarize()})
	}
	return override, err
}

func (s *Setting) perModel() bool {
	return s.Name() == "shadow" || slices.Contains([]string{"Compaction", "Tool output"}, s.flag.Tag.Group)
}

// takeOverride sets one field by its toml tag.
func takeOverride(override *models.Override, name string, value any) error {
	if text, ok := value.(string); ok && name == "window" {
		tokens, err := fastproxy.ParseTokens(text)
		if err != nil {
			return err
		}
		value = tokens
	}
	name = strings.ReplaceAll(name, "-", "_")
	if text, ok := value.(string); ok && name == "cache_ttl" {
		lifetime, err := time.ParseDuration(text)
		if err != nil {
			return fmt.Errorf(`%q is not a time such as "5m" or "0.5s"`, text)
		}
		value = lifetime.Seconds()
	}
	line, err := toml.Marshal(section{name: value})
	if err != nil {
		return err
	}
	err = toml.NewDecoder(bytes.NewReader(line)).DisallowUnknownFields().Decode(override)
	if _, unknown := errors.AsType[*toml.StrictMissingError](err); unknown {
		return errUnknownKey
	}
	if err != nil {
		return fmt.Errorf("%#v is not of the right type", value)
	}
	return nil
}
